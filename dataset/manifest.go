package dataset

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/internal/lists"
)

// namesSamples reports whether a cell is the path of a file that a manifest may list.
func namesSamples(cell string) bool {
	return kindOf(cell) != unknownFiles && kindOf(cell) < recordFiles
}

// namesFile is [namesSamples] with the formats that would have to be converted, so that an error can say so.
func namesFile(cell string) bool {
	return strings.ContainsFunc(filepath.Ext(cell), unicode.IsLetter) && (namesSamples(cell) || foreignByName(cell) != nil)
}

// readManifest reads the files that a table lists in one of its columns.
func (r sheetReader) readManifest(paths int, inputs []input) []table {
	paths, masks := r.maskColumn(paths)
	if masks >= 0 {
		r.labelColumn = -1
	} else if r.labelColumn < 0 && r.splitColumn < 0 && r.Width == 2 {
		r.labelColumn = 1 - paths
	}
	var entries []entry
	var failed []table
	for row, err := range r.inSplit(paths) {
		var e entry
		if err == nil {
			e, err = r.entry(row, paths, masks)
		}
		if err != nil {
			failed = append(failed, table{path: r.path, err: err})
		} else {
			entries = append(entries, e)
		}
	}
	if r.labelColumn < 0 && masks < 0 && r.Width > 1 && r.Header.Cells != nil && (r.splitColumn < 0 || r.Width > 2) {
		r.notef("%s: none of the columns %s is named label; for accuracy, choose one with --label-column", r.path, quoted(r.Header.Cells))
	}
	if entries == nil {
		return failed
	}
	return append(r.readEntries(r.path, entries, inputs), failed...)
}

var maskWords = regexp.MustCompile(`(?i)mask|label|annot|seg|truth|trimap|\bgt`)

// maskColumn tells images from masks, in a table with two columns of pictures and no other labels. Otherwise masks is -1.
func (r sheetReader) maskColumn(first int) (images, masks int) {
	pictures := slices.DeleteFunc(lists.Below(r.Width), func(column int) bool { return kindOf(r.First.Cell(column)) != imageFiles })
	if len(pictures) < 2 || r.labelColumn >= 0 && !slices.Contains(pictures, r.labelColumn) {
		return first, -1
	}
	signs := func(column int) int {
		if column == r.labelColumn {
			return math.MaxInt
		}
		return 100*len(maskWords.FindAllString(r.Header.Cell(column), -1)) + 2*len(maskWords.FindAllString(r.First.Cell(column), -1)) +
			strings.Count(extension(r.First.Cell(column)), "png")
	}
	slices.SortStableFunc(pictures, func(a, b int) int { return cmp.Compare(signs(a), signs(b)) })
	if images, masks = pictures[0], pictures[len(pictures)-1]; signs(images) == signs(masks) {
		r.notef("%s has two columns of pictures, and only the first is used; if the other holds masks, name it mask", r.path)
		return first, -1
	}
	return images, masks
}

// inSplit is rows, but in a table with no column for it, the split is a folder in each path.
func (r sheetReader) inSplit(paths int) iter.Seq2[sheet.Row, error] {
	if r.Split == "" || r.splitColumn >= 0 || r.usedSubfolder {
		return r.rows()
	}
	return func(yield func(sheet.Row, error) bool) {
		found := false
		for row, err := range r.Rows() {
			if err != nil || slices.Contains(strings.Split(strings.ReplaceAll(row.Cell(paths), `\`, "/"), "/"), r.Split) {
				if found = true; !yield(row, err) {
					return
				}
			}
		}
		if r.usedSplit = true; !found {
			yield(sheet.Row{}, fmt.Errorf("--split %s needs a column named split, or paths with a folder of that name", r.Split))
		}
	}
}

func (r sheetReader) entry(row sheet.Row, paths, masks int) (e entry, err error) {
	if e.label, err = r.label(row); err != nil {
		return e, err
	}
	if e.path, err = r.file(row, paths); err == nil && masks >= 0 {
		e.mask, err = r.file(row, masks)
		r.files = append(r.files, e.mask)
	}
	return e, err
}

func (r sheetReader) file(row sheet.Row, column int) (string, error) {
	path := beside(filepath.Dir(r.path), row.Cell(column))
	if kindOf(path) != kindOf(r.First.Cell(column)) {
		if err := foreignByName(path); err != nil {
			return "", fmt.Errorf("%s holds %q: %w", r.Place(row, column), row.Cell(column), err)
		}
		return "", fmt.Errorf("%s holds %q, which is not a file of the kind of %q", r.Place(row, column), row.Cell(column), r.First.Cell(column))
	}
	if _, err := versionOf(path); err != nil {
		return "", fmt.Errorf("%s: %w; paths start from the manifest's folder", r.Place(row, column), inFile(path, err))
	}
	return path, nil
}

// beside resolves a path that a file in the folder gives, with either kind of slash.
func beside(folder, path string) string {
	if path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/")); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
