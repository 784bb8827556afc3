package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
)

// kind is a family of files that are read in one way. In a folder, the earlier of two equally common kinds wins.
type kind int

const (
	unknownFiles kind = iota
	imageFiles
	soundFiles
	arrayFiles
	rawFiles
	recordFiles
	tableFiles
	kinds
)

var kindByExtension = map[string]kind{
	".jpg": imageFiles, ".jpeg": imageFiles, ".png": imageFiles, ".webp": imageFiles, ".bmp": imageFiles,
	".jfif": imageFiles, ".jpe": imageFiles, ".jif": imageFiles, ".tif": imageFiles, ".tiff": imageFiles,
	".wave": soundFiles, ".rf64": soundFiles, ".bw64": soundFiles,
	".wav": soundFiles, ".npy": arrayFiles, ".npz": arrayFiles, ".bin": rawFiles, ".raw": rawFiles,
	".jsonl": recordFiles, ".ndjson": recordFiles, ".json": recordFiles, ".csv": tableFiles, ".tsv": tableFiles, ".txt": tableFiles,
}

// sidecars are read when they are named, but in a folder they are annotations, unless it holds only text.
var sidecars = []string{".txt", ".json"}

const wantedFiles = "qtool reads .npz, .npy, .jpg, .png, .webp, .bmp, .tif, .wav, .csv, .tsv, .jsonl, .txt, .md and .bin"

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func kindOf(path string) kind { return kindByExtension[extension(path)] }

// entry is a file of samples, with what its folder, a manifest or a file of annotations says of it.
type entry struct {
	path  string
	label label
	// objects is nil unless the image's boxes are known, and mask is the path of its mask.
	objects []object
	mask    string
}

// locate finds the files that a source stands for.
func (l *loader) locate(source string) (reader, error) {
	if source == "random" {
		return randomTables, nil
	}
	var entries []entry
	info, err := os.Stat(source)
	switch {
	case err == nil && info.IsDir():
		entries, err = l.listFolder(source)
	case err == nil:
		entries = []entry{{path: source}}
	case strings.ContainsAny(source, wildcards):
		entries, err = listGlob(source)
	}
	if err == nil {
		entries, err = l.commonest(source, entries)
	}
	if err != nil {
		return nil, inFile(source, err)
	}
	if err := l.addYOLOLabels(entries); err != nil {
		return nil, err
	}
	return func(s *Set) []table { return l.readSource(source, entries, s) }, nil
}

func (l *loader) listFolder(folder string) ([]entry, error) {
	if l.Split == "" {
		return listSamples(folder)
	}
	for _, subfolder := range []string{filepath.Join(folder, l.Split), filepath.Join(folder, yoloImages, l.Split)} {
		if isFolder(subfolder) {
			l.usedSplit, l.usedSubfolder = true, true
			return listSamples(subfolder)
		}
	}
	children, err := os.ReadDir(folder)
	children = slices.DeleteFunc(children, func(child fs.DirEntry) bool { return kindOf(child.Name()) != tableFiles || stray(child.Name()) })
	if err != nil || len(children) != 1 {
		return nil, cmp.Or(err, fmt.Errorf("--split %s needs a subfolder of that name, or one manifest; name the manifest itself", l.Split))
	}
	return []entry{{path: filepath.Join(folder, children[0].Name())}}, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isAmong(folder fs.FileInfo, others []fs.FileInfo) bool {
	return slices.ContainsFunc(others, func(other fs.FileInfo) bool { return os.SameFile(folder, other) })
}

// hidden also knows the folders in which macOS and Synology keep their copies.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || name == "@eaDir"
}

func stray(name string) bool { return hidden(name) || slices.Contains(sidecars, extension(name)) }

// listSamples lists a folder's files but for the sidecars. If that leaves no samples, those of plain text count too.
func listSamples(folder string) ([]entry, error) {
	all, err := walk(folder, label{}, nil)
	entries := slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return stray(filepath.Base(e.path)) })
	if slices.ContainsFunc(entries, func(e entry) bool { return kindOf(e.path) != unknownFiles }) {
		return entries, err
	}
	return slices.DeleteFunc(all, func(e entry) bool { return !isPlain(e.path) && stray(filepath.Base(e.path)) }), err
}

// walk lists the files in and below a folder, in sorted order. Each subfolder of the first is a class.
// It follows links, but not back to one of the folders above.
func walk(folder string, class label, above []fs.FileInfo) ([]entry, error) {
	self, err := os.Stat(folder)
	if err != nil || isAmong(self, above) {
		return nil, err
	}
	children, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, child := range children {
		path := filepath.Join(folder, child.Name())
		if hidden(child.Name()) || stray(child.Name()) && isFolder(path) {
			continue
		}
		if !isFolder(path) {
			entries = append(entries, entry{path: path, label: class})
			continue
		}
		below, err := walk(path, cmp.Or(class, label{name: child.Name()}), append(above, self))
		if err != nil {
			return nil, err
		}
		entries = append(entries, below...)
	}
	return entries, nil
}

// commonest keeps the files of the kind that most have.
func (l *loader) commonest(source string, entries []entry) ([]entry, error) {
	var byKind [kinds][]entry
	for _, e := range entries {
		byKind[kindOf(e.path)] = append(byKind[kindOf(e.path)], e)
	}
	kept := slices.MaxFunc(byKind[unknownFiles+1:], func(a, b []entry) int { return len(a) - len(b) })
	if len(kept) == 0 || isPlain(kept[0].path) && l.tokenizer != nil { // Markdown beside other samples is a README.
		kept = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !isPlain(e.path) && (len(kept) == 0 || kindOf(e.path) != tableFiles) })
	}
	foreign, why := firstForeign(entries)
	switch {
	case len(kept) > 0:
	case foreign == source:
		return nil, why
	case why != nil:
		return nil, fmt.Errorf("found no samples, but files such as %s: %w", foreign, why)
	default:
		return nil, errors.New("found no samples; " + wantedFiles)
	}
	if skipped := len(entries) - len(kept); skipped > 0 {
		first := slices.IndexFunc(entries, func(e entry) bool { return kindOf(e.path) != kindOf(kept[0].path) })
		example := entries[max(first, 0)].path
		if why != nil {
			l.skipped = inFile(foreign, fmt.Errorf("skipped, since %w", why))
			example = fmt.Sprintf("%s: %v", foreign, why)
		}
		l.notef("%s: read %s and skipped %d of other kinds, such as %s", source, display.Count(len(kept), "file"), skipped, example)
	}
	return kept, nil
}

// readEntries reads files of one kind.
func (l *loader) readEntries(source string, entries []entry, inputs []input) []table {
	l.files = append(l.files, lists.Map(entries, func(e entry) string { return e.path })...)
	if err := foreignByName(entries[0].path); err != nil {
		return []table{{path: entries[0].path, err: err}}
	}
	if kindOf(entries[0].path) == imageFiles {
		t, err := l.readImages(source, entries, inputs)
		if err != nil {
			t = table{path: source, err: err}
		}
		return []table{t}
	}
	var all []table
	for _, e := range entries {
		tables, err := l.readEntry(e, inputs)
		if err != nil {
			tables = []table{{path: e.path, err: err}}
		}
		all = append(all, tables...)
	}
	return all
}

func (l *loader) readEntry(e entry, inputs []input) ([]table, error) {
	file, err := l.open(e.path)
	if err != nil {
		return nil, err
	}
	if kind := kindOf(e.path); kind != rawFiles && kind != arrayFiles { // Raw bytes may begin like anything, and an .npz is a zip.
		if err := foreignByContent(file); err != nil {
			return nil, err
		}
	}
	t := table{path: e.path, columns: columns{}}
	if e.label != (label{}) {
		t.label = func(int) label { return e.label }
	}
	if kindOf(e.path) == tableFiles || isPlain(e.path) {
		return l.readSheet(t, file, inputs)
	} else if extension(e.path) == ".json" && isCOCO(file) {
		return l.readCOCO(e.path, file, inputs)
	}
	read := map[kind]func(*table, *io.SectionReader, []input) error{
		soundFiles: l.readSound, arrayFiles: l.readArrays, rawFiles: l.readRaw, recordFiles: l.readRecords,
	}[kindOf(e.path)]
	err = read(&t, file, inputs)
	return []table{t}, err
}
