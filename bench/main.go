// Command bench measures trino2es beside the search server's ceiling, Spark and Bento, on the local
// stack, and writes the figures into the docs. Run it from the repository's root.
// docs/performance.md describes the method.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"trino2es/internal/localtrino"
)

// The benchmark creates and deletes data, so it runs on the local stack alone.
const (
	searchURL       = "http://127.0.0.1:9201"
	temporalAddress = "127.0.0.1:7233"
	// family begins the names of the indices of every run of the benchmark.
	family = "trino2es-bench-"
)

type bench struct {
	scale    float64
	fleet    fleet
	programs programs
	// once cuts the rounds of a scenario down to one.
	once bool
	// results are those of the scenario in progress.
	results results
	// warming means that runs are checked, but left out of the results.
	warming bool

	// What is costly to make is kept for the next scenario that needs it.
	bodies map[string][][]byte // by table
	spark  *sparkSession
}

func main() {
	log.SetFlags(log.Ltime)
	b := &bench{programs: programs{prefix: family + strings.ToLower(rand.Text()[:6])}, bodies: map[string][][]byte{}}
	var picked choice
	flag.BoolVar(&picked.tenfold, "tenfold", false, "measure loads of ten times the rows")
	flag.BoolVar(&picked.more, "more", false, "measure commits, many indices, large documents and many jobs")
	flag.BoolVar(&picked.ticks, "ticks", false, "measure one worker with many idle jobs that run every minute")
	flag.IntVar(&b.fleet.jobs, "jobs", fullFleet.jobs, "with -run ticks, how many jobs")
	flag.IntVar(&b.fleet.minutes, "minutes", fullFleet.minutes, "with -run ticks, for how many minutes")
	flag.BoolVar(&picked.joins, "joins", false, "measure runs that follow changed rows through joins")
	flag.BoolVar(&picked.latency, "latency", false, "measure the time from a commit until a search finds it")
	flag.BoolVar(&picked.lake, "lake", false, "measure runs on Delta, Hive and PostgreSQL tables, on Trino 434")
	flag.BoolVar(&picked.embeddings, "embeddings", false, "measure loads with a real model, and with vectors of 1,536 dimensions")
	flag.StringVar(&picked.only, "run", "", "only run these `scenarios`, in this order, and leave the docs alone")
	again := flag.Bool("again", false, "start over, where a run would go on from its saved results")
	warm := flag.Bool("warm", true, "warm the servers up first")
	flag.BoolVar(&b.once, "once", false, "with -run, make each run of -joins, -latency, -lake or -embeddings only once, as a trial")
	flag.Float64Var(&b.scale, "scale", 1, "TPC-H scale factor; 1 is 1.5 million orders, and no other goes into the docs")
	flag.StringVar(&b.programs.bin, "bin", "bin", "`folder` with trino2es, trino2es-worker and bento, and for the saved results")
	flag.Usage = usage
	flag.Parse()

	s, err := pickSuite(picked)
	if err == nil {
		err = b.checkFlags(picked)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if s.onLake() {
		localtrino.Current = localtrino.Lake
	}
	if s.onLake() || s.onlyLatency() || picked.embeddings || picked.ticks {
		*warm = false // each scenario warms the servers up with its own runs
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	if err := b.carryOut(ctx, s, *again || picked.only != "", *warm); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) checkFlags(picked choice) error {
	forDocs := picked.only == ""
	validScale := b.scale >= 0.01 // which NaN is not
	emptyFleet := b.fleet.jobs < 1 || b.fleet.minutes < 1
	switch {
	case !validScale || flag.NArg() > 0:
		return errors.New("-scale is at least 0.01, and there are no arguments but flags")
	case forDocs && b.once:
		return errors.New("-once needs -run, as its figures are not for the docs")
	case emptyFleet || (forDocs && b.fleet != fullFleet):
		return errors.New("-jobs and -minutes are at least 1, and need -run, as their figures are not for the docs")
	}
	return nil
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: go run ./bench [flags]")
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "Scenarios:")
	for _, s := range scenarios {
		fmt.Fprintf(os.Stderr, "  %-16s %s\n", s.name, s.about)
	}
}

// carryOut runs what is left of a suite, prints all its figures, and puts them in the docs once they are complete.
func (b *bench) carryOut(ctx context.Context, s suite, again, warm bool) error {
	p, err := loadProgress(b.programs.bin, s, b.scale, again)
	if err != nil {
		return err
	}
	if p.Done < len(s.steps) {
		began := time.Now()
		err = b.execute(ctx, s, p, warm)
		log.Printf("%d of %d scenarios are done, after %s", p.Done, len(s.steps), time.Since(began).Round(time.Second))
	}
	fmt.Print(p.Results.report())
	if err != nil || s.publish == nil || b.scale != 1 {
		return err
	}
	return s.publish(p.Results)
}

func (b *bench) execute(ctx context.Context, s suite, p *progress, warm bool) (err error) {
	if b.programs.dir, err = os.MkdirTemp("", b.programs.prefix+"-"); err != nil {
		return err
	}
	front := startFront()
	b.programs.front = front.URL
	defer func() {
		b.spark.close()
		front.Close()
		if err = errors.Join(err, dropIndices(context.WithoutCancel(ctx))); err != nil {
			log.Printf("the jobs and logs are in %s; run the same command to go on", b.programs.dir)
		} else {
			err = os.RemoveAll(b.programs.dir)
		}
	}()
	if warm {
		if err := b.warmUp(ctx, s); err != nil {
			return fmt.Errorf("warming up: %w", err)
		}
	}
	return p.advance(s, func(step scenario) (results, error) {
		b.results = results{}
		return b.results, step.run(b, ctx)
	})
}

// await polls until done says so, and gives up after five minutes.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	return awaitEvery(ctx, 200*time.Millisecond, what, done)
}

func awaitEvery(ctx context.Context, pause time.Duration, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-time.After(pause):
		}
	}
}
