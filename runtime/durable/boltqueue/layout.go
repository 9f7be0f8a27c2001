package boltqueue

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/retrygen/retrygen/runtime/durable"
)

// The layout of the file, which docs/queues.md describes. Numbers are big-endian.
//
//	retrygen  "version" -> "2"; "state" -> entries:8 indexed:8 listsFree:1
//	names     name:8 -> paused:1 text
//	entries   id:8 -> name:8 lane:8 due:8 revision:8 status:1 crc:4 data
//	lanes     name:8 lane:8 due:8 id:8 -> nothing
const (
	fileVersion = 2

	idSize      = 8
	laneSize    = 8 + 8 // the part of a key in lanes that all entries of one lane share
	laneKeySize = laneSize + 8 + idSize
	headerSize  = 8 + 8 + 8 + 8 + 1 + 4

	// A long value is cut into pieces, so that any four values fit in a page. bbolt then
	// never needs adjacent free pages, which a full file may not have.
	pieceSize = 880

	never = math.MaxUint64 // as a due time

	// Keys mostly arrive in order, so bbolt's half-full pages would never fill up.
	fillPercent = 0.9
)

var (
	metaBucket    = []byte("retrygen")
	namesBucket   = []byte("names")
	entriesBucket = []byte("entries")
	lanesBucket   = []byte("lanes")

	versionKey = []byte("version")
	stateKey   = []byte("state")

	// A status is stored as its index here.
	statuses = [...]durable.Status{"", durable.Pending, durable.Running, durable.Canceled, durable.Failed, durable.SetAside}

	bigEndian = binary.BigEndian
)

// fileState is written with every commit.
type fileState struct {
	entries   int64      // how many there are, so that a lost one is noticed
	indexed   durable.ID // entries with a higher ID are not in the index yet
	listsFree bool       // the commit stored bbolt's list of free pages
}

func (s fileState) put(tx *bolt.Tx) error {
	b := bigEndian.AppendUint64(make([]byte, 0, 17), uint64(s.entries))
	return tx.Bucket(metaBucket).Put(stateKey, append(bigEndian.AppendUint64(b, uint64(s.indexed)), flagByte(s.listsFree)))
}

func readState(tx *bolt.Tx) fileState {
	b := tx.Bucket(metaBucket).Get(stateKey)
	return fileState{entries: int64(bigEndian.Uint64(b)), indexed: parseID(b[8:]), listsFree: b[16] == flagByte(true)}
}

// A nameID stands for a method's name in keys and headers.
type nameID uint64

func idOfName(name string) nameID {
	sum := sha256.Sum256([]byte(name))
	return nameID(bigEndian.Uint64(sum[:]))
}

// A header is all of an entry but its data.
type header struct {
	id       durable.ID
	name     nameID
	lane     durable.Lane
	due      uint64
	revision int64
	status   uint8
}

func headerOf(e durable.Entry) header {
	h := header{id: e.ID, name: idOfName(e.Name), lane: e.Lane, due: never, revision: e.Revision}
	h.status = uint8(max(slices.Index(statuses[:], e.Status), 0))
	if !e.Due.IsZero() {
		h.due = uint64(max(e.Due.UnixMicro(), 0))
	}
	return h
}

func (h header) encode() []byte {
	b := h.appendPlace(make([]byte, 0, headerSize))
	b = append(bigEndian.AppendUint64(b, uint64(h.revision)), h.status)
	return bigEndian.AppendUint32(b, checksum(h.id, b))
}

// decodeHeader reads a damaged header as that of a nameless entry that is set aside, so that
// the entry can still be listed and deleted.
func decodeHeader(id durable.ID, b []byte) header {
	const end = headerSize - 4
	if len(b) < headerSize || bigEndian.Uint32(b[end:]) != checksum(id, b[:end]) || int(b[end-1]) >= len(statuses) {
		return headerOf(durable.Entry{ID: id, Status: durable.SetAside})
	}
	h := parsePlace(b)
	h.id, h.revision, h.status = id, int64(bigEndian.Uint64(b[24:])), b[end-1]
	return h
}

// checksum starts from the ID, so that a header under the wrong key is damaged too.
func checksum(id durable.ID, b []byte) uint32 { return crc32.Update(uint32(id), crc32.IEEETable, b) }

// appendPlace appends the name, lane and due time, with which both a header and a key in lanes begin.
func (h header) appendPlace(b []byte) []byte {
	b = bigEndian.AppendUint64(b, uint64(h.name))
	b = bigEndian.AppendUint64(b, uint64(h.lane))
	return bigEndian.AppendUint64(b, h.due)
}

func parsePlace(b []byte) header {
	return header{name: nameID(bigEndian.Uint64(b)), lane: durable.Lane(bigEndian.Uint64(b[8:])), due: bigEndian.Uint64(b[16:])}
}

func (h header) samePlace(o header) bool {
	return h.name == o.name && h.lane == o.lane && h.due == o.due
}

func (h header) laneKey() []byte {
	return bigEndian.AppendUint64(h.appendPlace(make([]byte, 0, laneKeySize)), uint64(h.id))
}

func parseLaneKey(key []byte) header {
	h := parsePlace(key)
	h.id = parseID(key[24:])
	return h
}

func (h header) dueTime() time.Time {
	if h.due == never {
		return time.Time{}
	}
	return time.UnixMicro(int64(h.due))
}

func idKey[N durable.ID | nameID](id N) []byte { return bigEndian.AppendUint64(nil, uint64(id)) }

func parseID(key []byte) durable.ID { return durable.ID(bigEndian.Uint64(key)) }

func pieceKey(key []byte, n int) []byte { return bigEndian.AppendUint32(slices.Clip(key), uint32(n)) }

// putValue stores head and the start of data under key, and the rest of data in pieces. These
// are numbered from the end, because a call's progress comes before its arguments: a change to
// the progress then leaves the pieces of the arguments as they are.
func putValue(b *bolt.Bucket, key, head, data []byte) error {
	n := 0
	for ; len(data) >= pieceSize; n++ {
		piece := data[len(data)-pieceSize:]
		data = data[:len(data)-pieceSize]
		if k := pieceKey(key, n); !bytes.Equal(b.Get(k), piece) {
			if err := b.Put(k, piece); err != nil {
				return err
			}
		}
	}
	if err := deletePieces(b, key, n); err != nil {
		return err
	}
	return b.Put(key, slices.Concat(head, data))
}

// getValue returns a copy of what putValue stored, with the head in front.
func getValue(b *bolt.Bucket, key []byte) []byte {
	var parts [][]byte
	c := b.Cursor()
	for k, v := c.Seek(key); bytes.HasPrefix(k, key); k, v = c.Next() {
		parts = append(parts, v)
	}
	slices.Reverse(parts[min(1, len(parts)):])
	return slices.Concat(parts...)
}

// valueSize returns the length of what getValue would return.
func valueSize(b *bolt.Bucket, key []byte) (size int) {
	c := b.Cursor()
	for k, v := c.Seek(key); bytes.HasPrefix(k, key); k, v = c.Next() {
		size += len(v)
	}
	return size
}

func deletePieces(b *bolt.Bucket, key []byte, from int) error {
	for n := from; b.Get(pieceKey(key, n)) != nil; n++ {
		if err := b.Delete(pieceKey(key, n)); err != nil {
			return err
		}
	}
	return nil
}

func flagByte(set bool) byte {
	if set {
		return 1
	}
	return 0
}
