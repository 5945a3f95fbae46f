package main

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"trino2es/internal/table"
)

// contender is a program that restores a topic into an empty folder, then prints the nanoseconds
// that this took and the keys that it holds. The time leaves out the start of the process.
type contender struct {
	name    string
	command func(topic, dir string) []string
}

// sample is one restore. CPU and memory are of the whole process, the count of keys included.
type sample struct{ seconds, cpuSeconds, peakMB float64 }

func ourView() (contender, error) {
	self, err := os.Executable()
	return contender{"trino2es", func(topic, dir string) []string {
		return []string{self, "-restore", topic, "-dir", dir, "-cpuprofile", *profile}
	}}, err
}

func kafkaStreams(ctx context.Context, scratch string) (contender, error) {
	paths, err := exec.CommandContext(ctx, "dev/stack", "path", "java", "kafka-libs").Output()
	if err != nil {
		return contender{}, fmt.Errorf("finding Java; run this from the repository's root: %w", err)
	}
	java, libs, _ := strings.Cut(strings.TrimSpace(string(paths)), "\n")
	classes := filepath.Join(libs, "*") + string(os.PathListSeparator) + scratch
	compile := exec.CommandContext(ctx, java+"c", "-proc:none", "-cp", classes, "-d", scratch, "internal/table/testdata/GlobalTable.java")
	if output, err := compile.CombinedOutput(); err != nil {
		return contender{}, fmt.Errorf("compiling the Kafka Streams program: %w\n%s", err, output)
	}
	return contender{"Kafka Streams GlobalKTable", func(topic, dir string) []string {
		return []string{
			java, "-Djava.io.tmpdir=" + dir, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classes,
			"GlobalTable", brokers, topic, dir, "count",
		}
	}}, nil
}

func (c contender) measure(ctx context.Context, scratch, topic string, keys int) (sample, error) {
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	words := c.command(topic, dir)
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	var log bytes.Buffer
	command.Stderr = &log
	output, err := command.Output()
	if err != nil {
		return sample{}, fmt.Errorf("%w\n%s", err, &log)
	}
	var took time.Duration
	var held int
	if _, err := fmt.Sscan(string(output), &took, &held); err != nil || held != keys {
		return sample{}, fmt.Errorf("printed %q, not a time and %d keys", output, keys)
	}
	state := command.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // which alone counts in bytes
		peak *= 1024
	}
	return sample{took.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak / 1e6}, nil
}

func restoreHere(ctx context.Context) error {
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	views := table.NewViews(*dataDir, slog.Default())
	defer views.Close()
	began := time.Now()
	view, err := views.Open(ctx, table.Connection{Brokers: strings.Split(brokers, ",")}, *restore)
	if err != nil {
		return err
	}
	took, held := time.Since(began), 0
	err = view.Each(func(_, _ []byte) error {
		held++
		return nil
	})
	fmt.Println(took.Nanoseconds(), held)
	return err
}
