package redisfreq

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

//go:embed batch.lua
var batchLua string

// A program is an algorithm's script with batch.lua.
type program struct {
	text   string
	digest any // boxed once
}

var programs sync.Map // of *step.Script to *program

func programOf(script *step.Script) *program {
	p, ok := programs.Load(script)
	if !ok {
		text := script.Lua + batchLua
		p, _ = programs.LoadOrStore(script, &program{text, redis.NewScript(text).Hash()})
	}
	return p.(*program)
}

// A lane sends one batch at a time, and numbers them. Redis keeps the reply to
// a lane's last run, and so can tell a resend from a new run. It also ignores a run that
// was given up, if a later one has overtaken it.
type lane struct {
	id     string
	number int64
	buffer []byte

	// The context of brief tries, which ends by itself.
	brief      context.Context
	endBrief   context.CancelFunc
	briefSince time.Time

	// Where and when the last answered run left its record.
	record     string
	recordedAt time.Time
}

func newLane() *lane { return &lane{id: rand.Text()} }

// recorded notes that a run has left its record, and reports whether the one before
// should still have been there.
func (l *lane) recorded(record string) (expected bool) {
	now := time.Now()
	expected = l.record == record && now.Sub(l.recordedAt) < recordMargin
	l.record, l.recordedAt = record, now
	return expected
}

// A run is one execution of a script; batch.lua describes its arguments and reply.
type run struct {
	script  *step.Script
	keys    []step.Key
	sharded bool
	record  string
	version string
	args    []any // of the command
	number  int   // the index of the run's number in args

	reply string
	err   error
}

// split makes a run of the keys of each script, or on a sharded server of each key.
func (s *store) split(l *lane, keys []step.Key) (runs []run) {
	sharded := s.sharded.Load()
	for rest := keys; len(rest) > 0; {
		script, n := rest[0].Address().Script, 1
		for i := 1; !sharded && i < len(rest); i++ {
			if rest[i].Address().Script == script {
				rest[n], rest[i] = rest[i], rest[n]
				n++
			}
		}
		runs, rest = append(runs, run{script: script, keys: rest[:n], sharded: sharded}), rest[n:]
	}
	l.number++
	for i := range runs {
		s.encode(l, &runs[i])
	}
	return runs
}

func (s *store) encode(l *lane, r *run) {
	// A proxy that shards routes a script by its first key. With the same one in every
	// batch, all of them reach the server that has the counts.
	known, first, beside := s.settings.known.Load(), s.settings.name, ""
	if r.version = known.version; r.sharded {
		if beside = r.keys[0].Address().Names[0]; beside != first {
			first, r.version = beside, "*"
		}
	}
	r.record = s.keys.beside(beside, l.id+r.script.Format)
	r.args = append(make([]any, 2, 3*len(r.keys)+8), 2+2*len(r.keys), first, r.record)
	for _, key := range r.keys {
		names := &key.Address().Names
		r.args = append(r.args, names[0], names[1])
	}
	r.number = len(r.args)
	r.args = append(r.args, l.number, s.keepRecord, r.version)
	for _, key := range r.keys {
		// Most keys of a run ask the same, and can share one string.
		l.buffer = key.Encode(l.buffer[:0], known.of(key.Address().Rule), maxRequests/len(r.keys))
		if last := r.args[len(r.args)-1]; last.(string) == string(l.buffer) {
			r.args = append(r.args, last)
		} else {
			r.args = append(r.args, string(l.buffer))
		}
	}
}

var errBadReply = errors.New("the script's reply is not understood")

// A result is a run's reply, taken apart.
type result struct {
	previous   int64 // the number of the run that Redis had on record, or 0
	serverTime int64
	texts      []string // for each key
}

// foreign stands for the reply of a key that holds something else.
const foreign = "\x00!"

func (r *run) parse(number int64) (result, error) {
	head, rest, _ := strings.Cut(r.reply, ",")
	var numbers [4]int64
	for i := range numbers {
		var field string
		var err error
		field, head, _ = strings.Cut(head, " ")
		if numbers[i], err = strconv.ParseInt(field, 10, 64); err != nil {
			return result{}, errBadReply
		}
	}
	parsed := result{numbers[1], numbers[2]*1e6 + numbers[3], make([]string, len(r.keys))}
	for i := range parsed.texts {
		var prefix string
		prefix, rest, _ = strings.Cut(rest, ":")
		switch length, err := strconv.Atoi(prefix); {
		case prefix == "!":
			parsed.texts[i] = foreign
		case err != nil || length < 0 || length > len(rest):
			return result{}, errBadReply
		default:
			parsed.texts[i], rest = rest[:length], rest[length:]
		}
	}
	if numbers[0] != number || head != "" || rest != "" {
		return result{}, errBadReply
	}
	return parsed, nil
}
