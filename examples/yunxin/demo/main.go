// Demo shows what retrygen adds to an SDK, against a stand-in server on this machine.
//
// Usage:
//
//	go run ./examples/yunxin/demo [-redis host:port] [-serve]
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/retrygen/retrygen/examples/yunxin"
	"github.com/retrygen/retrygen/examples/yunxin/standin"
)

func main() {
	redisAddr := flag.String("redis", "", "share the quota through the Redis at `host:port`, not an embedded one")
	stayUp := flag.Bool("serve", false, "instead of the scenes, serve the status page over a live workload until interrupted")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch {
	case isWorker():
		err = work(ctx)
	case *stayUp:
		err = serveStatus(ctx, os.Stdout, campaignSize)
	default:
		err = play(ctx, os.Stdout, *redisAddr)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func play(ctx context.Context, out io.Writer, redisAddr string) error {
	fmt.Fprint(out, "A chat SDK calls a stand-in server on this machine. Its retries, quotas and queue\n",
		"are generated from the // lines shown, which are in examples/yunxin.\n")
	if err := retryScene(ctx, out); err != nil {
		return err
	}
	if err := quotaScene(ctx, out, redisAddr); err != nil {
		return err
	}
	if err := autoScene(ctx, out); err != nil {
		return err
	}
	return crashScene(ctx, out)
}

var adaToBob = yunxin.Direct("ada", "bob")

func serve(config standin.Config) (*standin.Server, *standin.Endpoints, error) {
	config.Accounts = []string{adaToBob.Sender, adaToBob.Receiver}
	server := standin.New(config)
	endpoints, err := server.Listen()
	return server, endpoints, err
}

func configFor(endpoints ...string) yunxin.Config {
	return yunxin.Config{AppKey: standin.AppKey, AppSecret: standin.AppSecret, Endpoints: endpoints}
}
