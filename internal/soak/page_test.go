//go:build unix

package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
)

// apiKey is the start of every quota's key.
const apiKey = "sk-secret"

// readPage reads the status page in both its forms. A part may be missing while Redis is
// out of reach, so it says whether all were there.
func readPage(page http.Handler) (whole bool, err error) {
	var body string
	for _, target := range []string{"/", "/?format=json"} {
		reply := httptest.NewRecorder()
		page.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, target, nil))
		body = reply.Body.String()
		if reply.Code != http.StatusOK {
			return false, fmt.Errorf("the status page answers %d: %.200s", reply.Code, body)
		}
		if strings.Contains(body, apiKey) {
			return false, errors.New("the status page shows a key")
		}
	}
	var parts struct{ Queues, Rules, Members, Methods []struct{} }
	err = json.Unmarshal([]byte(body), &parts)
	return min(len(parts.Queues), len(parts.Rules), len(parts.Members), len(parts.Methods)) > 0, err
}
