package cursors

import (
	"context"
	"database/sql"
	"io"
)

type (
	Rows    struct{ left []string }
	Batch   struct{ Rows *Rows }
	Page    struct{ Number int }
	Object  struct{ io.ReadCloser }
	Wrapped struct{ *Object }
	Source  interface {
		Recv(ctx context.Context) (string, error)
	}
)

func (r *Rows) Next() (string, bool) { return "", len(r.left) > 0 }
func (p Page) Next() (Page, bool)    { return Page{p.Number + 1}, true }

//retry:default
type Client interface {
	Import(ctx context.Context, rows *Rows, batch Batch) error
	Merge(ctx context.Context, options ...Source) error
	NoCursor(ctx context.Context, page Page, next *Page, name sql.NullString) error

	//retry:timeout=1s
	Open(ctx context.Context) (struct{ io.ReadCloser }, error)
	//retry:timeout=1s
	Get(ctx context.Context) (*Wrapped, int, error)
}
