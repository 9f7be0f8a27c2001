package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/e2e/installenv"
)

func TestInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("installs the command")
	}
	env := installenv.New(t, checkout(t).dir)
	newUser := func(t *testing.T, main string) folder {
		user := newFolder(t, env...)
		user.run("go", "mod", "init", "example.com/user")
		user.write("main.go", main)
		return user
	}
	install, client := shellBlock(t, "README.md", "install"), checkout(t).read("internal/e2e/testdata/client/main.go")

	t.Run("go get -tool", func(t *testing.T) {
		user := newUser(t, client)
		user.run("sh", "-ec", install)
		checkClient(user)

		user.write("contrib/main.go", checkout(t).read("internal/e2e/testdata/contrib/main.go"))
		user.run("sh", "-ec", exports(install)+shellBlock(t, "README.md", "install contrib"))
		assert.Equal(t, "wrap.Option", user.run("go", "run", "./contrib"))
		assert.NotContains(t, user.read("go.mod"), "replace")
	})

	t.Run("go install", func(t *testing.T) {
		user, bin := newUser(t, strings.Replace(client, "go tool retrygen", "retrygen", 1)), t.TempDir()
		user.env = append(user.env, "GOBIN="+bin, "PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
		user.run("sh", "-ec", exports(install)+
			"go install "+modulePath+"/cmd/retrygen@HEAD; go get "+modulePath+"@HEAD; go generate ./...")
		checkClient(user)
	})

	t.Run("a library", func(t *testing.T) {
		user := newUser(t, strings.Replace(client, "//go:generate go tool retrygen", "", 1))
		before := user.read("go.mod")
		user.run("sh", "-ec", exports(install)+shellBlock(t, "docs/own-sdk.md", "generate in a library"))
		checkClient(user)

		added := strings.Replace(user.read("go.mod"), before, "", 1)
		assert.Regexp(t, `^\s*require `+modulePath+` \S+\s*$`, added)
		testify := user.run("go", "mod", "download", "-json", "github.com/stretchr/testify")
		var found struct{ GoMod string }
		require.NoError(t, json.Unmarshal([]byte(testify), &found))
		allowed, err := os.ReadFile(found.GoMod)
		require.NoError(t, err)
		for line := range strings.Lines(user.read("go.sum")) {
			if module := strings.Fields(line)[0]; module != modulePath {
				assert.Contains(t, strings.Fields(string(allowed)), module, "go.sum has a module that is not testify's")
			}
		}
	})
}

// shellBlock returns the commands that follow <!-- marker --> in a page.
func shellBlock(t *testing.T, page, marker string) string {
	block := regexp.MustCompile("(?s)<!-- " + marker + " -->\\s*```sh\n(.*?)```")
	found := block.FindStringSubmatch(strings.ReplaceAll(checkout(t).read(page), "\r\n", "\n"))
	require.NotNil(t, found, "%s has no block after <!-- %s -->", page, marker)
	return found[1]
}

// exports returns the lines of a script that a later command in its shell relies on.
func exports(script string) string {
	return strings.Join(regexp.MustCompile(`(?m)^export .*\n`).FindAllString(script, -1), "")
}

func checkClient(user folder) {
	t := user.t
	assert.NotContains(t, user.read("go.mod"), "replace")
	user.run("go", "build", "-o", "client.exe", ".")
	assert.Equal(t, "hello, Ada <nil>\nlimited: true", user.run(user.path("client.exe")))

	linked := user.run("go", "version", "-m", "client.exe")
	assert.Contains(t, linked, "dep\t"+modulePath+"\t")
	assert.NotRegexp(t, "jennifer|x/tools|go-redis|bbolt|cron", linked)
}
