package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/internal/standin"
)

// A job is what a worker process reads from its standard input.
type job struct {
	Process    *process
	Redis      string
	Start, End time.Time
}

// overSockets runs a scenario with real processes, a real Redis and an HTTP server.
func overSockets(s *scenario, client string) (result, error) {
	store, err := redistest.Start()
	if err != nil {
		return result{}, err
	}
	defer store.Close()
	vendor := standin.New(s.vendor)
	server := httptest.NewServer(vendor)
	defer server.Close()

	start := time.Now().Add(2 * time.Second) // for the processes to start
	waits, errs := make([][]time.Duration, s.Processes), make(chan error)
	for i := range waits {
		j := job{&process{load: s.load, Client: client, Index: i, URL: server.URL}, store.Addr, start, start.Add(s.warmUp() + s.length)}
		go func() { errs <- spawn(j, &waits[i]) }()
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	time.Sleep(time.Until(start))
	r := s.watch(ctx, vendor, client)
	for range waits {
		err = errors.Join(err, <-errs)
	}
	r.wait = s.summarize(waits)
	return r, err
}

func spawn(j job, waits *[]time.Duration) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	input, err := json.Marshal(j)
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "-worker")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("a worker for %s: %w", j.Process.Client, err)
	}
	return json.Unmarshal(output, waits)
}

// work is the main function of a worker process.
func work(in io.Reader, out io.Writer) error {
	var j job
	if err := json.NewDecoder(in).Decode(&j); err != nil {
		return err
	}
	j.Process.next = &http.Transport{MaxIdleConnsPerHost: 256}
	j.Process.redis = redis.NewClient(&redis.Options{Addr: j.Redis, ContextTimeoutEnabled: true})
	ctx, cancel := context.WithCancel(context.Background())
	defer time.AfterFunc(time.Until(j.End), cancel).Stop()
	time.Sleep(time.Until(j.Start))
	waits, err := j.Process.run(ctx)
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(waits)
}
