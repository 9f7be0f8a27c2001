// Retrygen generates wrappers that retry and rate-limit the calls of Go interfaces
// and structs that are annotated with //retry: and //freq: directives.
//
// Usage:
//
//	retrygen [flags] [packages]
//
// For client.go it writes client.retrygen.go. Run "retrygen -h" for the flags.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen"
)

// Exit statuses.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	os.Exit(run(context.Background(), ".", os.Args[1:], os.Stdout, os.Stderr))
}

type options struct {
	gen.Config
	check, explain, version bool
	format                  string
}

// run is the command, as started in dir.
func run(ctx context.Context, dir string, args []string, stdout, stderr io.Writer) int {
	opts, err := parseFlags(args, stderr)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return exitOK
	case err != nil:
		return exitUsage
	case opts.version:
		fmt.Fprintln(stdout, "retrygen", version(), runtime.Version())
		return exitOK
	}

	opts.Dir = dir
	result, err := gen.Generate(ctx, opts.Config)
	if err == nil {
		for _, d := range slices.Concat(result.Diagnostics, result.Notices) {
			fmt.Fprintln(stderr, d)
		}
		switch {
		case opts.explain:
			err = formats[opts.format](stdout, result.Explain())
		case opts.check:
			err = check(stdout, result.Files)
		default:
			err = write(dir, result.Files)
		}
	}
	if err != nil {
		fmt.Fprintln(stderr, "retrygen:", err)
	}
	if err != nil || result.Diagnostics != nil {
		return exitFailed
	}
	return exitOK
}

// parseFlags reports its errors to stderr.
func parseFlags(args []string, stderr io.Writer) (opts options, err error) {
	flags := flag.NewFlagSet("retrygen", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, "usage: retrygen [flags] [packages]\n\n"+
			"Writes x.retrygen.go for each x.go whose types have //retry: or //freq: directives.\nThe default package is \".\".\n\n")
		flags.PrintDefaults()
	}
	flags.BoolVar(&opts.check, "check", false, "write nothing; show output that is stale, missing or orphaned")
	flags.BoolVar(&opts.explain, "explain", false, "write nothing; print each method's policy and waits")
	flags.StringVar(&opts.format, "format", "text", "the `format` of -explain: text, markdown or json")
	flags.StringVar(&opts.Tags, "tags", "", "a comma-separated `list` of build tags")
	flags.BoolVar(&opts.version, "version", false, "print the version")
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	opts.Patterns = flags.Args()

	switch {
	case opts.check && opts.explain:
		err = errors.New("use either -check or -explain")
	case formats[opts.format] == nil:
		err = fmt.Errorf("unknown format %q; want text, markdown or json", opts.format)
	case opts.format != "text" && !opts.explain:
		err = errors.New("-format needs -explain")
	case slices.ContainsFunc(opts.Patterns, func(p string) bool { return strings.HasPrefix(p, "-") }):
		err = errors.New("flags come before packages")
	}
	if err != nil {
		fmt.Fprintln(stderr, "retrygen:", err)
		flags.Usage()
	}
	return opts, err
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
