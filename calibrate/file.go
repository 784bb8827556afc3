package calibrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/inputfile"
)

const (
	fileFormat  = "qtool statistics"
	fileVersion = 1
	// maxCount keeps every sum of stored counts far from overflow.
	maxCount = 1 << 56
)

type fileHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type statsFile struct {
	fileHeader
	Model      string        `json:"model"`
	RangesOnly bool          `json:"ranges_only,omitempty"`
	Shards     int           `json:"shards,omitempty"`
	Parts      []int         `json:"shards_present,omitempty"`
	Sets       []setStats    `json:"signatures"`
	Values     []storedValue `json:"values"`
}

type storedValue struct {
	ID         int             `json:"id"`
	Count      int64           `json:"count"`
	NonFinite  int64           `json:"non_finite,omitempty"`
	Highest    []storedExtreme `json:"highest,omitempty"`
	Lowest     []storedExtreme `json:"lowest,omitempty"`
	Peaks      []binRun        `json:"peaks,omitempty"`
	ChannelMin []float32       `json:"channel_min,omitempty"`
	ChannelMax []float32       `json:"channel_max,omitempty"`
	Histogram  []binRun        `json:"histogram,omitempty"`
}

type storedExtreme struct {
	Value     float32 `json:"value"`
	Sample    int     `json:"sample"`
	Signature int     `json:"signature,omitempty"`
}

// binRun holds the counts of consecutive bins.
type binRun struct {
	First  int     `json:"first"`
	Counts []int64 `json:"counts"`
}

// Write stores the statistics as JSON. Equal statistics give equal bytes.
func (s *Stats) Write(w io.Writer) error {
	file := statsFile{fileHeader{fileFormat, fileVersion}, s.model, s.rangesOnly, s.shards, s.parts, s.sets, []storedValue{}}
	for _, id := range slices.Sorted(maps.Keys(s.values)) {
		v := s.values[id]
		file.Values = append(file.Values, storedValue{
			id, v.Count, v.NonFinite, v.highest.store(1), v.lowest.store(-1), v.peaks.store(),
			v.ChannelMin, v.ChannelMax, v.Histogram.store(),
		})
	}
	return json.NewEncoder(w).Encode(file)
}

func (r ranking) store(sign float32) []storedExtreme {
	var stored []storedExtreme
	for _, e := range r {
		stored = append(stored, storedExtreme{sign*e.value + 0, e.sample.index, e.sample.set})
	}
	return stored
}

func (h Histogram) store() []binRun {
	const longestGap = 8 // A longer one takes more text than a new run.
	var runs []binRun
	for i, b := range h.filled {
		if i == 0 || b.bin-h.filled[i-1].bin > longestGap {
			runs = append(runs, binRun{First: b.bin})
		}
		run := &runs[len(runs)-1]
		run.Counts = append(append(run.Counts, make([]int64, b.bin-run.First-len(run.Counts))...), b.count)
	}
	return runs
}

// ReadFile reads the statistics in a file. Its errors name the file.
func ReadFile(path string) (*Stats, error) { return inputfile.Decode(path, Read) }

// Read decodes what [Stats.Write] wrote.
func Read(data []byte) (*Stats, error) {
	var file statsFile
	err := json.Unmarshal(data, &file) // A field of the wrong type does not keep it from reading the header.
	switch {
	case file.Format != fileFormat && err != nil:
		return nil, fmt.Errorf("this is not a whole file of statistics (%w); make one with `qtool calibrate`", err)
	case file.Format != fileFormat:
		return nil, errors.New("this is not a file of statistics; make one with `qtool calibrate`")
	case file.Version != fileVersion:
		return nil, fmt.Errorf("the statistics have version %d, and this qtool reads version %d; upgrade qtool, or calibrate again", file.Version, fileVersion)
	}
	stats := &Stats{file.Model, file.RangesOnly, file.Shards, file.Parts, file.Sets, map[int]*ValueStats{}}
	if err == nil {
		err = stats.load(file.Values)
	}
	if err != nil {
		return nil, fmt.Errorf("the statistics are damaged (%w); calibrate again", err)
	}
	return stats, nil
}

func (s *Stats) load(values []storedValue) error {
	last := 0
	for _, part := range s.parts {
		if part <= last || part > s.shards {
			return fmt.Errorf("shard %d of %d is out of order or range", part, s.shards)
		}
		last = part
	}
	if (len(s.parts) == 0) != (s.shards == 0) {
		return fmt.Errorf("none of %d shards is present", s.shards)
	}
	for _, set := range s.sets {
		if set.Samples < 0 || set.Samples > set.Total || set.Total > maxCount {
			return fmt.Errorf("signature %q has %d of %d samples", set.Signature, set.Samples, set.Total)
		}
	}
	for _, stored := range values {
		if s.values[stored.ID] != nil {
			return fmt.Errorf("value %d is there twice", stored.ID)
		}
		v, err := stored.load(len(s.sets), s.rangesOnly)
		if err != nil {
			return fmt.Errorf("value %d: %w", stored.ID, err)
		}
		s.values[stored.ID] = v
	}
	return nil
}

func (stored storedValue) load(sets int, rangesOnly bool) (*ValueStats, error) {
	v := &ValueStats{Count: stored.Count, NonFinite: stored.NonFinite, ChannelMin: stored.ChannelMin, ChannelMax: stored.ChannelMax}
	for _, err := range []error{
		v.highest.load(stored.Highest, 1, sets), v.lowest.load(stored.Lowest, -1, sets),
		v.peaks.load(stored.Peaks), v.Histogram.load(stored.Histogram),
	} {
		if err != nil {
			return nil, err
		}
	}
	v.findRange()
	switch {
	case min(v.Count, v.NonFinite) < 0 || max(v.Count, v.NonFinite) > maxCount:
		return nil, errors.New("a count is out of range")
	case (len(v.highest) == 0) != (v.Count == 0) || (len(v.lowest) == 0) != (v.Count == 0) || v.Min > v.Max:
		return nil, errors.New("its extremes are missing or crossed")
	case len(v.ChannelMin) != len(v.ChannelMax):
		return nil, fmt.Errorf("it has %d channel minima and %d maxima", len(v.ChannelMin), len(v.ChannelMax))
	case !rangesOnly && v.Histogram.Total() != v.Count:
		return nil, fmt.Errorf("its histogram counts %d of %d elements", v.Histogram.Total(), v.Count)
	}
	return v, nil
}

func (r *ranking) load(stored []storedExtreme, sign float32, sets int) error {
	for _, e := range stored {
		if e.Signature < 0 || e.Signature >= sets || e.Sample < 0 || e.Sample > maxCount {
			return fmt.Errorf("there is no sample %d of signature %d", e.Sample, e.Signature)
		}
		*r = r.with(extreme{sign*e.Value + 0, sampleID{e.Signature, e.Sample}})
	}
	return nil
}

func (h *Histogram) load(runs []binRun) error {
	next, total := 1-infiniteBin, int64(0)
	for _, run := range runs {
		if run.First < next || run.First > infiniteBin-len(run.Counts) {
			return fmt.Errorf("bin %d is out of order or range", run.First)
		}
		next = run.First + len(run.Counts)
		for i, count := range run.Counts {
			if count < 0 || count > maxCount-total {
				return fmt.Errorf("bin %d counts %d", run.First+i, count)
			}
			total += count
			h.extend(run.First+i, count)
		}
	}
	return nil
}
