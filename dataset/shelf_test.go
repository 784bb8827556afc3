package dataset_test

import (
	"fmt"
	"image"
	"image/png"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
)

// countedMark begins a PNG of a format that counts its decodings.
const countedMark = "counted!"

var decodings atomic.Int64

func init() {
	skip := func(r io.Reader) io.Reader {
		must(io.CopyN(io.Discard, r, int64(len(countedMark))))
		return r
	}
	image.RegisterFormat("counted", countedMark,
		func(r io.Reader) (image.Image, error) { decodings.Add(1); return png.Decode(skip(r)) },
		func(r io.Reader) (image.Config, error) { return png.DecodeConfig(skip(r)) })
}

func TestPhotosAreDecodedOnceIfThereIsRoom(t *testing.T) {
	const photos, readers, bytesEach = 5, 3, 16
	contents, manifest := files{}, "file,mask\n"
	for i := range uint8(photos) {
		contents[fmt.Sprintf("d/%d.png", i)] = countedMark + solid(i, i, i)
		contents[fmt.Sprintf("m/%d.png", i)] = countedMark + solid(9-i, 9-i, 9-i)
		manifest += fmt.Sprintf("d/%d.png,m/%d.png\n", i, i)
	}
	contents["masked.csv"] = manifest
	const passes = 1 + readers + 1 // the check, the readers and the description
	for name, c := range map[string]struct {
		source   string
		limit    int64
		noFolder bool
		want     int64
	}{
		"room":         {source: "d", want: photos},
		"masks":        {source: "masked.csv", want: 2 * photos},
		"room for two": {source: "d", limit: 2 * bytesEach, want: 2 + (photos-2)*passes},
		"no folder":    {source: "d", noFolder: true, want: photos * passes},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, contents)
			want := describe(dataset.Open(model(square), []string{c.source}, dataset.Options{}))
			if missing := filepath.Join(t.TempDir(), "missing"); c.noFolder {
				t.Setenv("TMPDIR", missing)
				t.Setenv("TMP", missing)
			}
			decodings.Store(0)
			data := must(dataset.Open(model(square), []string{c.source}, dataset.Options{Check: true, MaxUnpackedBytes: c.limit}))
			var group sync.WaitGroup
			for range readers {
				group.Go(func() {
					for i := range photos {
						check(data[0].Read(i, &dataset.Sample{}))
					}
				})
			}
			group.Wait()
			if got := describe(data, nil); got != want || strings.HasPrefix(got, "error") {
				t.Errorf("got  %s\nwant %s", got, want)
			}
			if got := decodings.Load(); got != c.want {
				t.Errorf("decoded %d times, want %d", got, c.want)
			}
		})
	}
}
