package load

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// overlayFlag finds -overlay in GOFLAGS, where a flag with blanks is quoted whole.
var overlayFlag = regexp.MustCompile(`(?:^|\s)(?:--?overlay=(\S*)|"--?overlay=([^"]*)"|'--?overlay=([^']*)')`)

// readOverlay returns the files that GOFLAGS=-overlay puts in the place of others,
// by absolute path. The go command has applied it to the lists of files already.
func (l *Loader) readOverlay() (map[string]string, error) {
	flags, err := goCommand(l.ctx, l.dir, "env", "GOFLAGS")
	var path string
	for _, found := range overlayFlag.FindAllStringSubmatch(string(flags), -1) {
		path = found[1] + found[2] + found[3]
	}
	if path == "" {
		return nil, err
	}
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(l.dir, path)
	}
	var overlay struct{ Replace map[string]string }
	data, err := os.ReadFile(absolute(path))
	if err == nil {
		err = json.Unmarshal(data, &overlay)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the overlay of GOFLAGS: %w", err)
	}
	replaced := map[string]string{}
	for from, to := range overlay.Replace {
		replaced[absolute(from)] = absolute(to)
	}
	return replaced, nil
}
