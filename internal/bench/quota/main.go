// Quota measures how much of a vendor's quota each client uses, and how often it is
// throttled. It prints a Markdown table.
//
// The command runs real processes against an HTTP server and Redis, for under three
// minutes. The longer scenarios need a fake clock, and so a test:
//
//	go test ./quota -run FakeClock -timeout 1h -v -all -chart ../../../docs/quota.png
package main

import (
	"flag"
	"log"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

func main() {
	log.SetFlags(0)
	delay := flag.Duration("delay", 10*time.Millisecond, "median time that a request or a reply is under way")
	only := flag.String("client", "", "run only the client of this `name`")
	worker := flag.Bool("worker", false, "be one process of a fleet (internal)")
	flag.Parse()

	if *worker {
		if err := work(os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
		return
	}

	var all []result
	for _, s := range socketRun() {
		s.vendor.Delay = *delay
		// The clients of a scenario run side by side, each with a vendor and a Redis of its own.
		var group errgroup.Group
		results := make([]result, len(clients))
		for i, c := range clients {
			if c.suits(&s) && (*only == "" || *only == c.name) {
				group.Go(func() (err error) {
					results[i], err = overSockets(&s, c.name)
					return err
				})
			}
		}
		if err := group.Wait(); err != nil {
			log.Fatal(err)
		}
		for _, r := range results {
			if r.client != "" {
				all = append(all, r)
			}
		}
	}
	if all == nil {
		log.Fatalf("no client is called %q", *only)
	}
	printTable(os.Stdout, all)
}
