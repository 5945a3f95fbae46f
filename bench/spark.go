package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"trino2es/internal/localtrino"
)

// sparkSession is a Spark that stays up between its loads, so that neither its start nor its warming up is counted.
type sparkSession struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	answers *bufio.Scanner
}

func (b *bench) sparkOnce(ctx context.Context) error { return b.sparkLoads(ctx, b.scale, sparkLoad) }

func (b *bench) sparkTenfold(ctx context.Context) error {
	return b.sparkLoads(ctx, 10*b.scale, tenfoldSparkLoad)
}

// sparkTwice loads the orders and then runs again, which is Spark's only way to catch up with a query.
func (b *bench) sparkTwice(ctx context.Context) error {
	return b.sparkLoads(ctx, b.scale, sparkLoad, sparkRerun)
}

func (b *bench) sparkLoads(ctx context.Context, scale float64, names ...string) error {
	if b.spark == nil {
		if err := b.startSpark(ctx); err != nil {
			return err
		}
	}
	o, index, err := b.freshOrdersIndex(ctx, scale)
	for i := 0; i < len(names) && err == nil; i++ {
		err = b.measurePeer(ctx, names[i], index, o, func(used *sample) error { return b.spark.load(ctx, o, index, used) })
	}
	return err
}

func (b *bench) startSpark(ctx context.Context) error {
	log.Print("starting Spark")
	logFile, err := os.Create(filepath.Join(b.programs.dir, "spark.log"))
	if err != nil {
		return err
	}
	defer logFile.Close()
	s := &sparkSession{cmd: exec.CommandContext(ctx, "bench/spark/run", b.programs.front, b.programs.dir)}
	s.cmd.Stderr = logFile
	if s.orders, err = s.cmd.StdinPipe(); err != nil {
		return err
	}
	answers, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return err
	}
	s.answers, b.spark = bufio.NewScanner(answers), s

	some, index, err := b.freshOrdersIndex(ctx, warmShare*b.scale)
	if err != nil {
		return err
	}
	return s.load(ctx, some, index, &sample{})
}

// load has Spark copy the orders to an index, and notes what it used meanwhile.
func (s *sparkSession) load(ctx context.Context, o orders, index string, used *sample) error {
	var lastKey int64
	if err := localtrino.DB().QueryRowContext(ctx, "SELECT max(orderkey) FROM "+o.table).Scan(&lastKey); err != nil {
		return err
	}
	before := statOf(s.cmd.Process.Pid).cpuSeconds
	if _, err := fmt.Fprintf(s.orders, "%s\t%d\t%s\n", o.query(), lastKey, index); err != nil || !s.answers.Scan() {
		return errors.Join(errors.New("Spark has ended; spark.log says why"), err)
	}
	used.CPUSeconds, used.Megabytes = statOf(s.cmd.Process.Pid).cpuSeconds-before, peakMegabytes(s.cmd.Process.Pid)
	return nil
}

// close may be called on nil.
func (s *sparkSession) close() {
	if s != nil {
		_ = s.orders.Close() // which ends it
		_ = s.cmd.Wait()
	}
}
