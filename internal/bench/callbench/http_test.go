package callbench

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/wrap"
)

// BenchmarkRoundTripper makes whole calls on loopback. The figures include the
// server's share.
func BenchmarkRoundTripper(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	defer server.Close()
	bare := server.Client().Transport
	generated, err := NewTransportWrapper(bare)
	require.NoError(b, err)
	standard, err := NewDefaultTransportWrapper(bare)
	require.NoError(b, err)
	watched, err := NewDefaultTransportWrapper(wrap.Transport(bare))
	require.NoError(b, err)
	peer := retryablehttp.NewClient()
	peer.HTTPClient, peer.Logger = server.Client(), nil

	for _, request := range []struct{ method, body string }{{http.MethodGet, ""}, {http.MethodPost, strings.Repeat("x", 1024)}} {
		for _, each := range []struct {
			name      string
			transport http.RoundTripper
		}{
			{"retrygen", standard}, {"conditions", generated}, {"wrap.Transport", watched},
			{"retryablehttp", &retryablehttp.RoundTripper{Client: peer}}, {"bare", bare},
		} {
			b.Run(request.method+"/impl="+each.name, func(b *testing.B) {
				client := http.Client{Transport: each.transport}
				b.ReportAllocs()
				for b.Loop() {
					req, err := http.NewRequest(request.method, server.URL, strings.NewReader(request.body))
					require.NoError(b, err)
					resp, err := client.Do(req)
					require.NoError(b, err)
					if n, _ := io.Copy(io.Discard, resp.Body); n != int64(len(request.body)) || resp.Body.Close() != nil {
						b.Fatal("the echo is not whole")
					}
				}
			})
		}
	}
}
