//go:build chromium

package page

import (
	"fmt"
	"html"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// browse opens a page in Chromium, and returns what that prints.
func browse(t *testing.T, page string, flags ...string) string {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
		t.Fatal(err)
	}
	// The sandbox does not start as root, as in a container. No host name resolves, which shows the page offline.
	printed, err := exec.CommandContext(t.Context(), "chromium", append(flags, "--headless", "--no-sandbox", "--disable-gpu",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", (&url.URL{Scheme: "file", Path: path}).String())...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(printed)
}

// see works out a script's list on the page, which is in a frame since no window is as narrow as a phone.
func see(t *testing.T, page string, width int, script string) string {
	dom := browse(t, fmt.Sprintf(`<meta charset="utf-8"><iframe width="%d" height="800" srcdoc="%s"></iframe><script>onload = () => {
		const all = (selector) => [...frames[0].document.querySelectorAll(selector)];
		document.body.textContent = [%s].join(" ");
	}</script>`, width, html.EscapeString(page), script), "--dump-dom")
	_, body, _ := strings.Cut(dom, "<body>")
	body, _, _ = strings.Cut(body, "</body>")
	return strings.TrimSpace(body)
}

// manyLayers have long names that differ only in the middle.
func manyLayers() (layers []Layer) {
	for i := range 300 {
		name := fmt.Sprint(strings.Repeat("model/", 5), "block_", i, strings.Repeat("/dense", 5))
		layers = append(layers, Layer{Name: name, Op: "FULLY_CONNECTED", Effect: 30, Levels: 200, Values: "-1.23 to 4.56", Histogram: make([]int, 8)})
	}
	return layers
}

func TestInChromium(t *testing.T) {
	const sort = `(column) => (all("th button")[column].click(), all("tbody tr").map((row) => row.cells[0].textContent))`
	for name, c := range map[string]struct {
		layers       []Layer
		width        int
		script, want string
	}{
		"sorting":       {nil, 1000, "...[2, 2].map(" + sort + ")", "3,2,0,1 0,2,3,1"},
		"whole names":   {manyLayers(), 1000, `(all(".scroll")[0].scrollTop = 500, (` + sort + `)(1)).slice(12, 16), all(".scroll")[0].scrollTop`, "12,13,14,15 0"},
		"links":         {nil, 1000, `all(all("#findings a")[0].hash)[0].cells[1].firstChild.textContent`, "c"},
		"samples":       {nil, 1000, `all("img").map((image) => image.naturalWidth > 0), all("audio, .scene rect, mark, script").length`, "true,true,true,true 4"},
		"legends print": {nil, 1000, `...new Set(all(".legend li").map((item) => getComputedStyle(item, "::before").printColorAdjust))`, "exact"},
		"a phone": {manyLayers(), 390, `
			all("html, #statement, pre, .figures dd").filter((part) => part.scrollWidth > part.clientWidth).map((part) => part.tagName),
			all("#statement")[0].getBoundingClientRect().bottom < 800,
			Math.min(...all(".axis span").map((label) => label.getBoundingClientRect().height))`, "true 12"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := see(t, render(t, c.layers...), c.width, c.script); got != c.want {
				t.Errorf("got %.200q, want %q", got, c.want)
			}
		})
	}
}

func TestChromiumPrintsEveryLayer(t *testing.T) {
	layers, path := manyLayers(), filepath.Join(t.TempDir(), "report.pdf")
	browse(t, render(t, layers...), "--print-to-pdf="+path)
	text, err := exec.CommandContext(t.Context(), "pdftotext", "-raw", path, "-").Output()
	if err != nil {
		t.Fatal(err)
	}
	printed := strings.Join(strings.Fields(string(text)), "")
	for _, layer := range layers {
		if !strings.Contains(printed, layer.Name) {
			t.Fatalf("%s is not printed", layer.Name)
		}
	}
	if columns := strings.Count(printed, "-1.23to4.56"); columns != len(layers) {
		t.Errorf("the last column is printed for %d of %d layers", columns, len(layers))
	}
}
