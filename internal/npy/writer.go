package npy

import (
	"archive/zip"
	"errors"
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
	direct  direct
}

// direct is the array whose rows go straight to the archive, which can take only one array at a time.
type direct struct {
	name        string
	rows, taken int
	row         ir.Type
	member      io.Writer
}

// ErrRagged reports that the rows of an array that was promised with [Writer.Expect] differ in type or shape.
var ErrRagged = errors.New("the rows of the array differ in shape")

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

// Expect promises that so many tensors of numbers, all of one shape, will be appended to one array, which spares them
// the way through a temporary file. The last promise counts. It must precede all rows, and no [Writer.Add] may follow.
func (w *Writer) Expect(name string, rows int) { w.direct = direct{name: name, rows: rows} }

// Append copies t to the end of an array with one more axis, in front, which [Writer.Close] writes.
// Tensors that differ in shape cannot be stacked, and become the arrays NAME/0, NAME/1 and so on.
func (w *Writer) Append(name string, t ir.Tensor) error {
	if name == w.direct.name && w.direct.rows > 0 {
		return w.appendDirectly(t)
	}
	if w.rows[name] == nil {
		w.rows[name] = &List{Spool: &w.spool}
	}
	return w.rows[name].Append(t)
}

func (w *Writer) appendDirectly(t ir.Tensor) error {
	d := &w.direct
	if d.taken++; d.taken == 1 {
		l, err := layoutOf(t)
		if err != nil {
			return fmt.Errorf("array %q: %w", d.name, err)
		}
		l.Shape, d.row = append(ir.Shape{d.rows}, t.Shape...), ir.Type{DType: t.DType, Shape: slices.Clone(t.Shape)}
		if d.member, err = w.create(d.name, l); err != nil {
			return err
		}
	}
	if t.DType != d.row.DType || t.DType == ir.String || !slices.Equal(t.Shape, d.row.Shape) {
		return ErrRagged
	}
	_, err := d.member.Write(t.Data)
	return err
}

// Close completes the file.
func (w *Writer) Close() error {
	defer w.spool.Close()
	if d := w.direct; d.taken != d.rows {
		return fmt.Errorf("array %q has %d rows, but %d were expected", d.name, d.taken, d.rows)
	}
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
