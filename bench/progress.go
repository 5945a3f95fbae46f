package main

import (
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
)

// progress is how far a suite has got. It is saved after each scenario, so that a stopped run can go on.
type progress struct {
	path string
	// Subject is a digest of the worker, the scale and the scenarios. Figures of two subjects are never mixed.
	Subject string  `json:"subject"`
	Done    int     `json:"done"`
	Results results `json:"results"`
}

func loadProgress(bin string, s suite, scale float64, again bool) (*progress, error) {
	subject, err := os.ReadFile(filepath.Join(bin, "trino2es-worker"))
	if err != nil {
		return nil, fmt.Errorf("%w; `make bench` builds it", err)
	}
	for _, step := range s.steps {
		subject = fmt.Append(subject, step.name, scale)
	}
	fresh := &progress{
		path:    filepath.Join(bin, "bench-"+s.name+".json"),
		Subject: fmt.Sprintf("%x", sha256.Sum256(subject)),
		Results: results{},
	}
	text, err := os.ReadFile(fresh.path)
	if again || errors.Is(err, fs.ErrNotExist) {
		return fresh, nil
	}
	saved := &progress{path: fresh.path}
	if err == nil {
		err = json.Unmarshal(text, saved)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w; -again starts over", fresh.path, err)
	}
	if saved.Subject != fresh.Subject {
		return fresh, nil
	}
	log.Printf("%s has %d of %d scenarios; -again starts over", saved.path, saved.Done, len(s.steps))
	return saved, nil
}

// advance runs the scenarios that are left. One that fails leaves no figure, and is the first to run next time.
func (p *progress) advance(s suite, run func(scenario) (results, error)) error {
	for _, step := range s.steps[p.Done:] {
		measured, err := run(step)
		if err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
		for name, samples := range measured {
			p.Results[name] = append(p.Results[name], samples...)
		}
		p.Done++
		if err := p.save(); err != nil {
			return err
		}
	}
	return nil
}

func (p *progress) save() error {
	text, err := json.Marshal(p, json.Deterministic(true))
	if err == nil {
		err = os.WriteFile(p.path+".new", text, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(p.path+".new", p.path)
}
