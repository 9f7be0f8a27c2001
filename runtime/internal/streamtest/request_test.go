package streamtest

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRetriesDoNotPileUpCookies(t *testing.T) {
	var sent []string
	transport := pipeTransport(t, func(w http.ResponseWriter, r *http.Request) {
		if sent = append(sent, r.Header.Get("Cookie")); len(sent) < 3 {
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "new"})
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	jar, site := must(cookiejar.New(nil)), must(url.Parse("http://store.test/"))
	jar.SetCookies(site, []*http.Cookie{{Name: "session", Value: "old"}})
	req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, site.String(), nil))
	req.AddCookie(&http.Cookie{Name: "own", Value: "1"})

	must(must(NewDoerWrapper(&http.Client{Transport: transport, Jar: jar})).Do(req)).Body.Close()
	assert.Equal(t, []string{"own=1; session=old", "own=1; session=new", "own=1; session=new"}, sent)
}
