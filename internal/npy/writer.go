package npy

import (
	"archive/zip"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// Writer writes an uncompressed .npz file. The same calls give the same bytes.
type Writer struct {
	archive *zip.Writer
	spool   Spool
	rows    map[string]*List
}

// NewWriter returns a writer of an .npz file to w.
func NewWriter(w io.Writer) *Writer {
	return &Writer{archive: zip.NewWriter(w), rows: map[string]*List{}}
}

// Add writes the stored elements of t as a whole array.
func (w *Writer) Add(name string, t ir.Tensor) error {
	l, err := layoutOf(t)
	if err != nil {
		return fmt.Errorf("array %q: %w", name, err)
	}
	member, err := w.create(name, l)
	if err == nil {
		_, err = member.Write(l.encode(t))
	}
	return err
}

// Append copies t to the end of an array with one more axis, in front, which [Writer.Close] writes.
// Tensors that differ in shape cannot be stacked, and become the arrays NAME/0, NAME/1 and so on.
func (w *Writer) Append(name string, t ir.Tensor) error {
	if w.rows[name] == nil {
		w.rows[name] = &List{Spool: &w.spool}
	}
	return w.rows[name].Append(t)
}

// Close completes the file.
func (w *Writer) Close() error {
	defer w.spool.Close()
	if err := w.spool.Flush(); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(w.rows)) {
		if err := w.addRows(name, w.rows[name]); err != nil {
			return err
		}
	}
	return w.archive.Close()
}

func (w *Writer) addRows(name string, rows *List) error {
	if !rows.uniform() {
		return rows.each(func(i int, t ir.Tensor) error { return w.Add(fmt.Sprintf("%s/%d", name, i), t) })
	}
	l, err := rows.stacked()
	if err != nil {
		return fmt.Errorf("array %q: %w", name, err)
	}
	member, err := w.create(name, l)
	if err != nil {
		return err
	}
	return rows.each(func(_ int, t ir.Tensor) error {
		_, err := member.Write(l.encode(t))
		return err
	})
}

func (w *Writer) create(name string, l layout) (io.Writer, error) {
	const january1980 = 1<<5 | 1 // the earliest date of the zip format
	member, err := w.archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", ModifiedDate: january1980})
	if err == nil {
		_, err = member.Write(l.header())
	}
	return member, err
}

// stacked gives the layout of the array whose rows are a uniform list.
func (l *List) stacked() (layout, error) {
	whole, err := layoutOf(ir.Tensor{Type: *l.items[0].Type})
	whole.Shape = append(ir.Shape{l.Len()}, whole.Shape...)
	if whole.DType != ir.String {
		return whole, err
	}
	err = l.each(func(_ int, t ir.Tensor) error {
		row, err := layoutOf(t)
		whole.itemSize = max(whole.itemSize, row.itemSize)
		return err
	})
	return whole, err
}

func (l *List) each(visit func(int, ir.Tensor) error) error {
	var t ir.Tensor
	for i := range l.items {
		var err error
		if t, err = l.Row(i, t.Data); err != nil {
			return err
		}
		if err := visit(i, t); err != nil {
			return err
		}
	}
	return nil
}
