package shop

import (
	"context"
	"net/http"
	"net/url"
)

// An Export is a job that writes all products to a file.
type Export struct {
	ID  string
	URL string // of the file, once it is ready
}

//retry:until=ready max=0 total-timeout=10m wrapper=polling
type exports interface {
	export(ctx context.Context, id string) (Export, error)
}

func ready(e Export) bool { return e.URL != "" }

func (c *Client) export(ctx context.Context, id string) (e Export, err error) {
	err = c.call(ctx, http.MethodGet, "/exports/"+url.PathEscape(id), &e)
	return e, err
}

// Export starts an export and waits until its file is ready. After ten minutes it
// returns the export as it then is, and an error that matches retry.ErrPending.
func (c *Client) Export(ctx context.Context) (Export, error) {
	var started Export
	if err := c.call(ctx, http.MethodPost, "/exports", &started); err != nil {
		return started, err
	}
	return c.exports.export(ctx, started.ID)
}
