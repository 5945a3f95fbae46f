// Command table compares a Kafka view with a Kafka Streams GlobalKTable, and prints a Markdown
// table. Run it from the repository's root, with the local stack's Kafka up.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"time"
)

var (
	keys      = flag.Int("keys", 1_000_000, "keys in the topic that both restore")
	largeKeys = flag.Int("large-keys", 10_000_000, "keys in the topic that shows how memory grows; 0 leaves it out")
	rounds    = flag.Int("rounds", 3, "restores by each, in turn")
	restore   = flag.String("restore", "", "only restore this topic into -dir, as each measured process does")
	dataDir   = flag.String("dir", "", "the folder for -restore")
	profile   = flag.String("cpuprofile", "", "where a restore of ours writes its profile")

	brokers = cmp.Or(os.Getenv("KAFKA_BROKERS"), "127.0.0.1:9092")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	work := compare
	if *restore != "" {
		work = restoreHere
	}
	err := work(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench/table:", err)
		os.Exit(1)
	}
}

func compare(ctx context.Context) error {
	if *keys < 1 || *rounds < 1 {
		return fmt.Errorf("-keys and -rounds must be at least 1")
	}
	scratch, err := os.MkdirTemp("", "trino2es-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	ours, err := ourView()
	if err != nil {
		return err
	}
	theirs, err := kafkaStreams(ctx, scratch)
	if err != nil {
		return err
	}

	small, err := restoreInTurn(ctx, scratch, *keys, *rounds, ours, theirs)
	if err != nil {
		return err
	}
	rows := small
	if *largeKeys > 0 {
		large, err := restoreInTurn(ctx, scratch, *largeKeys, 1, ours)
		if err != nil {
			return err
		}
		rows = append(rows, large...)
	}
	report(rows)
	return nil
}

// row is the restores of one topic by one contender.
type row struct {
	name    string
	keys    int
	samples []sample
}

func restoreInTurn(ctx context.Context, scratch string, keys, rounds int, contenders ...contender) ([]row, error) {
	fmt.Fprintf(os.Stderr, "writing %d keys\n", keys)
	topic, remove, err := fillTopic(ctx, keys)
	if err != nil {
		return nil, err
	}
	defer remove()
	rows := make([]row, len(contenders))
	for range rounds {
		for i, c := range contenders {
			s, err := c.measure(ctx, scratch, topic, keys)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			fmt.Fprintf(os.Stderr, "%s: %.2f s\n", c.name, s.seconds)
			rows[i] = row{c.name, keys, append(rows[i].samples, s)}
		}
	}
	return rows, nil
}

func (r row) sorted(figure func(sample) float64) []float64 {
	var figures []float64
	for _, s := range r.samples {
		figures = append(figures, figure(s))
	}
	slices.Sort(figures)
	return figures
}

func (r row) median(figure func(sample) float64) float64 {
	figures := r.sorted(figure)
	return (figures[len(figures)/2] + figures[(len(figures)-1)/2]) / 2
}

func report(rows []row) {
	seconds := func(s sample) float64 { return s.seconds }
	memory := func(s sample) float64 { return s.peakMB }
	fmt.Printf("%s, %s/%s, %d cores. %d partitions, keys of %d bytes in random order, JSON values of about 70 bytes.\n\n",
		time.Now().Format(time.DateOnly), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), partitions, keyBytes)
	fmt.Println("| View | Keys | Runs | Restore, s (median) | Range, s | Keys/s | Process CPU, s | Peak memory, MB |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, r := range rows {
		all := r.sorted(seconds)
		fmt.Printf("| %s | %d | %d | %.2f | %.2f to %.2f | %.0f | %.1f | %.0f |\n",
			r.name, r.keys, len(all), r.median(seconds), all[0], all[len(all)-1],
			float64(r.keys)/r.median(seconds), r.median(func(s sample) float64 { return s.cpuSeconds }), r.median(memory))
	}
	fmt.Printf("\nKafka Streams takes %.2f times as long as trino2es (the aim is 1 or more).\n",
		rows[1].median(seconds)/rows[0].median(seconds))
	if len(rows) > 2 {
		fmt.Printf("Memory at %d keys is %.2f times that at %d (the aim is 2 or less).\n",
			rows[2].keys, rows[2].median(memory)/rows[0].median(memory), rows[0].keys)
	}
}
