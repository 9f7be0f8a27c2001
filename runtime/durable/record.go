package durable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/retry"
)

const recordVersion = 1

var (
	errDamaged = errors.New("the stored call is damaged")
	errNewer   = errors.New("the call was stored by a newer release of retrygen")

	newline = []byte("\n")
)

// A record is the data of an Entry. Its stored form, which docs/queues.md describes, is lines:
//
//	CRC-32 of all that follows, as 8 hex digits; a blank; the version
//	progress
//	the arguments' shape, and their JSON
//	the result's shape, and its JSON, if there is one
type record struct {
	progress
	args   value
	result *value
}

type progress struct {
	Key      string                 `json:"key"`
	Start    time.Time              `json:"start"`
	Deadline time.Time              `json:"deadline,omitzero"`
	Charges  map[string]freq.Charge `json:"charges,omitempty"` // by the rule's name
	Context  map[string]string      `json:"context,omitempty"` // from WithContextCarrier
	Account  string                 `json:"account,omitzero"`  // of a pool, once one has seen the key
	Attempts int                    `json:"attempts,omitzero"`
	Polls    int                    `json:"polls,omitzero"`    // among the attempts
	Retries  []int                  `json:"retries,omitempty"` // under each when= line
	Tried    []call.Tried           `json:"tried,omitempty"`   // the members of a pool that have failed it
	Last     *storedError           `json:"last,omitzero"`     // the last attempt's failure

	// Crashes is raised before each turn of work and cleared after it, so a worker
	// that finds it above zero has found that many crashes in a row.
	Crashes  int      `json:"claims,omitzero"`
	Refusals int      `json:"refusals,omitzero"` // turns in a row that a nested wrapper refused
	Outcome  *outcome `json:"outcome,omitzero"`  // set once only the callback is left
	Aside    string   `json:"aside,omitzero"`    // why it was set aside
}

// An outcome is how a call ended.
type outcome struct {
	Err      *storedError `json:"error,omitzero"`
	Reason   *storedError `json:"reason,omitzero"` // with Method, set for a *retry.Error
	Method   string       `json:"method,omitzero"`
	Failed   bool         `json:"failed,omitzero"` // also for a failed result with a nil error
	Canceled bool         `json:"canceled,omitzero"`
}

func (p *progress) state() call.State {
	return call.State{
		Attempts: p.Attempts, Polls: p.Polls, Retries: p.Retries, Start: p.Start, Deadline: p.Deadline,
		Key: p.Key, Account: p.Account, Tried: p.Tried, Err: p.Last.restore(),
	}
}

// advance takes in what an attempt has changed.
func (p *progress) advance(s call.State) {
	p.Attempts, p.Polls, p.Retries, p.Tried = s.Attempts, s.Polls, s.Retries, s.Tried
	p.Last, p.Refusals = storeError(s.Err), 0
}

func (o *outcome) err(attempts int) error {
	switch {
	case o.Canceled:
		return ErrCanceled
	case o.Reason != nil:
		return &retry.Error{Method: o.Method, Attempts: attempts, Err: o.Err.restore(), Reason: o.Reason.restore()}
	}
	return o.Err.restore()
}

func newOutcome(err error, failed bool) *outcome {
	if gaveUp, ok := err.(*retry.Error); ok && gaveUp != nil { //nolint:errorlint // only the step's own, which is bare
		return &outcome{Err: storeError(gaveUp.Err), Reason: storeError(gaveUp.Reason), Method: gaveUp.Method, Failed: failed}
	}
	return &outcome{Err: storeError(err), Failed: failed}
}

const checksumLen = 8

func checksum(rest []byte) []byte { return fmt.Appendf(nil, "%08x", crc32.ChecksumIEEE(rest)) }

func (r *record) encode() ([]byte, error) {
	head, err := json.Marshal(&r.progress)
	if err != nil {
		return nil, fmt.Errorf("durable: encode a call: %w", err)
	}
	lines := [][]byte{[]byte("00000000 " + strconv.Itoa(recordVersion)), head, r.args.shape, r.args.json}
	if r.result != nil {
		lines = append(lines, r.result.shape, r.result.json)
	}
	data := bytes.Join(lines, newline)
	copy(data, checksum(data[checksumLen:]))
	return data, nil
}

// store puts the record in an entry, with a status.
func (r *record) store(e *Entry, status Status, due time.Time) (err error) {
	r.place(e, status, due)
	e.Data, err = r.encode()
	return err
}

func decodeRecord(data []byte) (record, error) {
	if len(data) < checksumLen || !bytes.Equal(data[:checksumLen], checksum(data[checksumLen:])) {
		return record{}, errDamaged
	}
	lines := bytes.SplitN(data[checksumLen:], newline, 7)
	version, err := strconv.Atoi(string(bytes.TrimSpace(lines[0])))
	if err == nil && version > recordVersion {
		return record{}, errNewer
	}
	var r record
	if version != recordVersion || len(lines) != 4 && len(lines) != 6 || json.Unmarshal(lines[1], &r.progress) != nil {
		return record{}, errDamaged
	}
	r.args = value{shape: lines[2], json: lines[3]}
	if len(lines) == 6 {
		r.result = &value{shape: lines[4], json: lines[5]}
	}
	return r, nil
}
