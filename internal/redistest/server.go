// Package redistest runs Redis servers for tests, benchmarks and demos. Each
// listens on a free loopback port and keeps nothing on disk.
//
// The program is redis-server from the PATH, or the one that the environment
// variable RETRYGEN_REDIS_SERVER names.
package redistest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	programVariable = "RETRYGEN_REDIS_SERVER"
	loopback        = "127.0.0.1"
	// Another process may take a free port before the server binds it.
	launchTries = 5
)

// ErrNotInstalled means that there is no redis-server to run.
var ErrNotInstalled = errors.New("redis-server is not installed")

// Server is one Redis process. Its methods must not be called concurrently.
type Server struct {
	// Addr is the server's host:port. It stays the same across restarts.
	Addr string

	program  string
	dir      string
	args     []string
	sentinel string
	busPort  string
	process  *exec.Cmd // nil while stopped
}

// Start runs a server with the given extra arguments, such as "--maxmemory",
// "1mb", and returns once it accepts connections. The caller must Close it.
func Start(args ...string) (*Server, error) { return start("", args) }

// start runs a sentinel if it is given the configuration of one.
func start(sentinel string, args []string) (*Server, error) {
	program, err := findProgram()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "redistest")
	if err != nil {
		return nil, err
	}
	s := &Server{program: program, dir: dir, sentinel: sentinel}
	for range launchTries {
		if err = s.launchOnFreePort(args); err == nil {
			return s, nil
		}
	}
	return nil, errors.Join(err, s.Close())
}

func findProgram() (string, error) {
	if program := os.Getenv(programVariable); program != "" {
		return exec.LookPath(program)
	}
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return "", ErrNotInstalled
	}
	return program, nil
}

func (s *Server) launchOnFreePort(args []string) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	if s.busPort, err = freePort(); err != nil {
		return err
	}
	s.Addr = net.JoinHostPort(loopback, port)
	s.args = append([]string{
		"--bind", loopback, "--port", port, "--cluster-port", s.busPort,
		"--dir", s.dir, "--save", "", "--appendonly", "no",
	}, args...)
	if s.sentinel != "" {
		file := filepath.Join(s.dir, "sentinel.conf")
		if err := os.WriteFile(file, []byte(s.sentinel), 0o600); err != nil {
			return err
		}
		s.args = []string{file, "--sentinel", "--bind", loopback, "--port", port, "--dir", s.dir}
	}
	return s.launch()
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// launch waits on the server's log, as whatever answers on the port may be
// another process.
func (s *Server) launch() error {
	process := exec.Command(s.program, s.args...)
	dieWithParent(process)
	output, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	process.Stderr = process.Stdout
	if err := process.Start(); err != nil {
		return err
	}
	var log []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), "Ready to accept connections") || strings.Contains(lines.Text(), "+monitor") {
			go io.Copy(io.Discard, output) //nolint:errcheck // It ends when the process does.
			s.process = process
			return nil
		}
		log = append(log, lines.Text())
	}
	return errors.Join(fmt.Errorf("%s did not start:\n%s", s.program, strings.Join(log, "\n")), process.Wait())
}

// Stop kills the server, frozen or not, and with it all its data.
func (s *Server) Stop() {
	if s.process == nil {
		return
	}
	// Both fail only to say that the process is dead.
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
	s.process = nil
}

// Restart stops the server if it runs and starts an empty one at the same address.
func (s *Server) Restart() error {
	s.Stop()
	return s.launch()
}

// Close stops the server for good.
func (s *Server) Close() error {
	s.Stop()
	return os.RemoveAll(s.dir)
}
