package main

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"go.temporal.io/sdk/client"

	"trino2es/host"
	"trino2es/internal/config"
)

// app is what the commands share. Connections are made on first use.
type app struct {
	out, errOut io.Writer
	json        bool
	configPath  string

	parsed  bool // the command line was understood
	printed bool // stdout has its one JSON value
	loaded  *config.Config
	client  client.Client
	closers []func()
}

func (a *app) printJSON(value any) error {
	a.printed = true
	if err := json.MarshalWrite(a.out, value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true)); err != nil {
		return err
	}
	_, err := fmt.Fprintln(a.out)
	return err
}

func (a *app) config() (_ *config.Config, err error) {
	if a.loaded == nil {
		a.loaded, err = config.Load(a.configPath)
	}
	return a.loaded, err
}

// logger is silent: a command tells its own story, and the SDK would log each retry over it.
func (a *app) logger() *slog.Logger {
	return slog.New(slog.DiscardHandler)
}

func (a *app) temporal(ctx context.Context) (client.Client, error) {
	if a.client == nil {
		c, err := host.Dial(ctx, a.logger(), nil)
		if err != nil {
			return nil, err
		}
		a.client = c
		a.atExit(c.Close)
	}
	return a.client, nil
}

func (a *app) atExit(f func()) { a.closers = append(a.closers, f) }

func (a *app) close() {
	for _, f := range slices.Backward(a.closers) {
		f()
	}
}
