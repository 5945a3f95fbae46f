package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"trino2es/internal/localtrino"
)

// ticksPerSecond is the unit of the times in /proc on every Linux.
const ticksPerSecond = 100

// serverNames are the local stack's, in the report's order.
var serverNames = []string{"elasticsearch", "trino", "temporal"}

var peakMemoryLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMegabytes reads /proc because the figure that wait returns includes the memory of the parent.
// It is zero for a process that has ended.
func peakMegabytes(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := peakMemoryLine.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kilobytes, _ := strconv.ParseFloat(string(match[1]), 64)
	return kilobytes * 1024 / 1e6
}

type processStat struct {
	session    int
	cpuSeconds float64
}

// statOf gives zeros for a process that has ended.
func statOf(pid int) (s processStat) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The fields are counted from the end of the name, which may have spaces in it.
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 12 {
		s.session, _ = strconv.Atoi(fields[3])
		user, _ := strconv.ParseFloat(fields[11], 64)
		system, _ := strconv.ParseFloat(fields[12], 64)
		s.cpuSeconds = (user + system) / ticksPerSecond
	}
	return s
}

// serverSeconds returns the processor time that each server has used. The stack starts each in a session of its own.
func serverSeconds(ctx context.Context) (map[string]float64, error) {
	pids, err := stackPath(ctx, "pids")
	if err != nil {
		return nil, err
	}
	bySession := map[int]float64{}
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, path := range processes {
		pid, _ := strconv.Atoi(filepath.Base(path))
		stat := statOf(pid)
		bySession[stat.session] += stat.cpuSeconds
	}
	seconds := map[string]float64{}
	for _, name := range serverNames {
		var leader int
		server := name
		if name == "trino" {
			server = localtrino.Current.Name
		}
		text, err := os.ReadFile(filepath.Join(pids, server))
		if err == nil {
			_, err = fmt.Sscan(string(text), &leader)
		}
		if err != nil {
			return nil, fmt.Errorf("finding %s: %w; `make bench` starts it", server, err)
		}
		seconds[name] = bySession[leader]
	}
	return seconds, nil
}

func stackPath(ctx context.Context, name string) (string, error) {
	path, err := exec.CommandContext(ctx, "dev/stack", "path", name).Output()
	if err != nil {
		return "", fmt.Errorf("running dev/stack, from the repository's root: %w", err)
	}
	return strings.TrimSpace(string(path)), nil
}
