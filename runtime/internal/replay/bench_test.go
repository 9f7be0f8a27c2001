package replay

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type (
	attributes map[string]any
	wideRow    struct {
		ID    int
		Value any
		Attrs map[string]any
	}
	narrowRow struct {
		ID    int
		Value any
	}
	namedRow struct {
		At    any
		Attrs attributes
	}
)

// batches returns requests of n rows that have any fields and no stream.
func batches(n int) map[string]any {
	var (
		wide     = make([]wideRow, n)
		narrow   = make([]narrowRow, n)
		named    = make([]namedRow, n)
		pointers = make([]*wideRow, n)
	)
	for i := range n {
		text := "row " + strconv.Itoa(i)
		wide[i] = wideRow{i, text, map[string]any{"name": text, "score": float64(i) / 3, "tags": []any{"a", i}}}
		narrow[i], pointers[i] = narrowRow{i, text}, &wide[i]
		named[i] = namedRow{time.Unix(int64(i), 0), attributes{"name": text}}
	}
	return map[string]any{"wide": wide, "narrow": narrow, "named": named, "pointers": pointers, "request": &struct{ Rows []wideRow }{wide}}
}

// Searching a request should cost a tenth of marshalling it.
func BenchmarkRows(b *testing.B) {
	for name, rows := range batches(100_000) {
		b.Run(name+"/search", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.Nil(b, open(&rows))
			}
		})
		b.Run(name+"/marshal", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := json.Marshal(rows)
				require.NoError(b, err)
			}
		})
	}
}

// succeed does what a call whose first attempt succeeds does with an argument.
func succeed[P any](arg P) {
	if set := open(&arg); set != nil {
		_ = set.Next()
		set.Close()
	}
}

func usualRequest(method, body string) *http.Request {
	req, _ := http.NewRequest(method, "/", strings.NewReader(body))
	req.Header = http.Header{"Accept": {"application/json"}, "Authorization": {"Bearer token"}}
	return req
}

func BenchmarkSuccess(b *testing.B) {
	get, post, r := usualRequest(http.MethodGet, ""), usualRequest(http.MethodPost, "text"), strings.NewReader("text")
	object, callback := &upload{Body: r}, &struct{ Progress func() }{func() {}}
	payload := map[string]any{"name": "ada", "age": 36, "tags": []any{"a", "b"}, "address": map[string]any{"city": "London"}}
	for name, call := range map[string]func(){
		"get":      func() { succeed(get) },
		"post":     func() { succeed(post) },
		"reader":   func() { succeed(r) },
		"field":    func() { succeed(object) },
		"callback": func() { succeed(callback) },
		"payload":  func() { succeed(payload) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				call()
			}
		})
	}
}
