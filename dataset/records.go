package dataset

import (
	"fmt"

	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// records fills a table from the lines of a text file. It checks each value once, and keeps it in the spool.
type records struct {
	table *table
	spool *npy.Spool
	lists map[string]*npy.List
	lines []int
}

func (l *loader) newRecords(t *table) *records {
	r, path := &records{table: t, spool: &l.spool, lists: map[string]*npy.List{}}, t.path
	t.name = func(row int) string { return fmt.Sprintf("%s:%d", path, r.lines[row]) }
	return r
}

// begin starts the sample on a line.
func (r *records) begin(line int) { r.lines = append(r.lines, line) }

func (r *records) addInput(in input, t ir.Tensor) error {
	t, err := in.conform(t)
	if err != nil {
		return err
	}
	return r.add(in.port, t)
}

func (r *records) add(name string, t ir.Tensor) error {
	if r.lists[name] == nil {
		r.lists[name] = &npy.List{Spool: r.spool}
		r.table.columns[name] = ready(r.lists[name])
	}
	return r.lists[name].Append(t)
}
