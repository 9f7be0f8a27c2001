//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/base64"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
)

var screenshots = flag.String("screenshots", "", "watch the status page for five minutes, and save pictures of it in this `directory`")

// startStatus runs the demo until the test ends, and returns the address that it prints.
func startStatus(t *testing.T, campaign int) string {
	printed, out := io.Pipe()
	queuetest.Background(t, func(ctx context.Context) error {
		defer out.Close()
		return serveStatus(ctx, out, campaign)
	})
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if address := regexp.MustCompile(`http://127\.0\.0\.1:\S+`).FindString(lines.Text()); address != "" {
			return address
		}
	}
	require.Fail(t, "the demo printed no address on the loopback interface")
	return ""
}

func TestPausingAQueueInABrowserStopsIt(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	b := newBrowser(t)
	campaign := 5000
	if *screenshots != "" {
		campaign = campaignSize
	}
	b.must("Page.navigate", object{"url": startStatus(t, campaign)})
	const queue, backlog = `document.querySelector("article").innerText`, `document.querySelector("article p b").innerText`
	// Only the page's own script reloads it.
	awaitChange := func(expression string) {
		b.await(fmt.Sprintf(`%s != %q ? "changed" : ""`, expression, b.await(expression)))
	}
	assert.Contains(t, b.await(queue), "yunxin.SendMessage")
	awaitChange(backlog)

	b.click("button[value=pause]")
	b.await(queue + `.match(/paused/)?.[0]`)
	const clock = `document.querySelector("header p").innerText`
	awaitChange(clock) // calls that workers already had go on
	b.await(queue + `.match(/\b0 running/)?.[0]`)
	stoppedAt := b.await(backlog)
	require.NotEqual(t, "0", stoppedAt)
	awaitChange(clock)
	assert.Equal(t, stoppedAt, b.await(backlog))

	b.click("button[value=resume]")
	b.await(fmt.Sprintf(`%s != %q ? "moves" : ""`, backlog, stoppedAt))

	b.show(320, "light")
	assert.Equal(t, "320", b.await(`document.querySelector("script") && String(document.documentElement.scrollWidth)`), "it must fit a phone")
	const background = `getComputedStyle(document.body).backgroundColor`
	light := b.await(background)
	b.show(320, "dark")
	assert.NotEqual(t, light, b.await(background))

	if *screenshots != "" {
		time.Sleep(5 * time.Minute)
		b.saveScreenshot("light", 1000, "light")
		b.saveScreenshot("dark", 1000, "dark")
		b.saveScreenshot("phone", 375, "light")
	}
}

func (b *browser) saveScreenshot(name string, width int, scheme string) {
	b.show(width, scheme)
	size := b.must("Page.getLayoutMetrics", nil)["cssContentSize"].(object)
	size["scale"] = 1
	picture := b.must("Page.captureScreenshot", object{"captureBeyondViewport": true, "clip": size})
	data, err := base64.StdEncoding.DecodeString(picture["data"].(string))
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), data, 0o644))
}
