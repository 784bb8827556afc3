package dataset

import (
	"fmt"
	"path/filepath"
	"strings"
)

// namesSamples reports whether a cell is the path of a file that a manifest may list.
func namesSamples(cell string) bool {
	return kindOf(cell) != unknownFiles && kindOf(cell) < recordFiles
}

// readManifest reads the files that a table lists in one of its columns.
func (r sheetReader) readManifest(paths int, inputs []input) ([]table, error) {
	if r.labelColumn < 0 && r.splitColumn < 0 && r.Width == 2 {
		r.labelColumn = 1 - paths
	}
	var entries []entry
	for row, err := range r.rows() {
		e := entry{path: filepath.FromSlash(strings.ReplaceAll(row.Cell(paths), `\`, "/"))}
		if err == nil {
			e.label, err = r.label(row)
		}
		if err != nil {
			return nil, err
		}
		if kindOf(e.path) != kindOf(r.First.Cell(paths)) {
			return nil, fmt.Errorf("%s holds %q, which is not a file of the kind of %q", r.Place(row, paths), e.path, r.First.Cell(paths))
		}
		if !filepath.IsAbs(e.path) {
			e.path = filepath.Join(filepath.Dir(r.path), e.path)
		}
		if _, err := sectionOf(e.path); err != nil {
			return nil, fmt.Errorf("%s: %w; paths start from the manifest's folder", r.Place(row, paths), inFile(e.path, err))
		}
		entries = append(entries, e)
	}
	if r.labelColumn < 0 && r.Width > 1 && r.Header.Cells != nil && (r.splitColumn < 0 || r.Width > 2) {
		r.notef("%s: none of the columns %s is named label; for accuracy, choose one with --label-column", r.path, quoted(r.Header.Cells))
	}
	return r.readEntries(filepath.Dir(r.path), entries, inputs)
}
