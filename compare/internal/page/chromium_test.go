//go:build chromium

package page

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// inspection sorts by effect, up and then down, and puts what it saw in place of the page.
const inspection = `<script>onload = () => {
  const sorted = () => {
    document.querySelectorAll("th button")[2].click();
    return [...document.querySelector("tbody").rows].map((row) => row.cells[0].textContent).join("");
  };
  const images = [...document.images].map((image) => image.naturalWidth);
  const scrolls = document.documentElement.scrollWidth > innerWidth;
  document.body.textContent = ["saw", sorted(), sorted(), images, document.scripts.length, scrolls].join(" ");
}</script>`

func TestInChromium(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(render(t)+inspection), 0o644); err != nil {
		t.Fatal(err)
	}
	// The sandbox does not start as root, as in a container. No host name resolves, which shows the page offline.
	dom, err := exec.CommandContext(t.Context(), "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=500,800",
		(&url.URL{Scheme: "file", Path: path}).String()).Output()
	if _, body, _ := strings.Cut(string(dom), "<body>"); err != nil || !strings.HasPrefix(body, "saw 3201 0231 3 2 false") {
		t.Errorf("got %.200q, %v", body, err)
	}
}
