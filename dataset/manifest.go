package dataset

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
)

// namesSamples reports whether a cell is the path of a file that a manifest may list.
func namesSamples(cell string) bool {
	return kindOf(cell) != unknownFiles && kindOf(cell) < recordFiles
}

// readManifest reads the files that a table lists in one of its columns.
func (r sheetReader) readManifest(paths int, inputs []input) []table {
	if r.labelColumn < 0 && r.splitColumn < 0 && r.Width == 2 {
		r.labelColumn = 1 - paths
	}
	var entries []entry
	var failed []table
	for row, err := range r.rows() {
		var e entry
		if err == nil {
			e, err = r.entry(row, paths)
		}
		if err != nil {
			failed = append(failed, table{path: r.path, err: err})
		} else {
			entries = append(entries, e)
		}
	}
	if r.labelColumn < 0 && r.Width > 1 && r.Header.Cells != nil && (r.splitColumn < 0 || r.Width > 2) {
		r.notef("%s: none of the columns %s is named label; for accuracy, choose one with --label-column", r.path, quoted(r.Header.Cells))
	}
	if entries == nil {
		return failed
	}
	return append(r.readEntries(r.path, entries, inputs), failed...)
}

func (r sheetReader) entry(row sheet.Row, paths int) (e entry, err error) {
	e.path = filepath.FromSlash(strings.ReplaceAll(row.Cell(paths), `\`, "/"))
	if e.label, err = r.label(row); err != nil {
		return e, err
	}
	if kindOf(e.path) != kindOf(r.First.Cell(paths)) {
		return e, fmt.Errorf("%s holds %q, which is not a file of the kind of %q", r.Place(row, paths), e.path, r.First.Cell(paths))
	}
	if !filepath.IsAbs(e.path) {
		e.path = filepath.Join(filepath.Dir(r.path), e.path)
	}
	if _, err := versionOf(e.path); err != nil {
		return e, fmt.Errorf("%s: %w; paths start from the manifest's folder", r.Place(row, paths), inFile(e.path, err))
	}
	return e, nil
}
