package genbench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const packageLines = `//retry:for=*Service.* max=3 wrapper=limited*
//retry:for=*Service.Get*,*Service.List* on=io,5xx
//freq:for=*Service.* name=account limit=100/1s
package sdk0
`

// A service is written as in large SDKs: an interface whose parameters have no names,
// and a struct that implements it.
const service = `
type Thing%[1]dService interface {
	Get(context.Context, int) (*Item, error)
	List(context.Context, *url.URL) ([]Item, *url.URL, error)
	Delete(context.Context, int) error
}

type Thing%[1]dServiceOp struct{}

func (Thing%[1]dServiceOp) Get(ctx context.Context, id int) (*Item, error) { return nil, nil }
`

// BenchmarkPackageLines covers many interfaces, five to a file, with three lines.
func BenchmarkPackageLines(b *testing.B) {
	const perFile = 5
	retrygen := filepath.Join(buildTools(b), "retrygen")
	for _, interfaces := range []int{50, 500, 5000} {
		b.Run(fmt.Sprintf("interfaces=%d/impl=retrygen", interfaces), func(b *testing.B) {
			p := newProject(b, 1, 1)
			path := func(name string) string { return filepath.Join(p.dir, p.packages[0], name) }
			require.NoError(b, os.WriteFile(path("doc.go"), []byte(packageLines), 0o644))
			for first := 0; first < interfaces; first += perFile {
				var text strings.Builder
				text.WriteString("package sdk0\n\nimport (\n\t\"context\"\n\t\"net/url\"\n)\n")
				for i := range perFile {
					fmt.Fprintf(&text, service, first+i)
				}
				require.NoError(b, os.WriteFile(path(fmt.Sprintf("things%d.go", first)), []byte(text.String()), 0o644))
			}
			run(b, p.dir, retrygen, "./...")
			for b.Loop() {
				run(b, p.dir, retrygen, "./...")
			}
			out, err := os.ReadFile(path(fmt.Sprintf("things%d.retrygen.go", interfaces-perFile)))
			require.NoError(b, err)
			require.Contains(b, string(out), fmt.Sprintf("func (w *limitedThing%dService) Get(ctx context.Context, id int)", interfaces-1))
		})
	}
}
