package tflite

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/ir"
)

// A PortChange says what an input or output of the main function was before a rewrite.
type PortChange struct {
	// From is the position that it had, or -1 if it is new.
	From int
	// Pixels says that an input has come to take values from 0 to 255, which it normalizes itself.
	Pixels bool
	// Sizes, if not nil, says that an output was cut along Axis into parts of these sizes, and that this is number Part.
	Sizes      []int
	Axis, Part int
}

// ChangePorts rewrites what TFLITE_METADATA says of the main function's inputs and outputs, after a rewrite has changed
// them. Each list has an entry for each port, or is nil if that side is as it was. All else in the metadata is kept.
func ChangePorts(m *ir.Module, inputs, outputs []PortChange) {
	m.Normalization, m.Labels = nil, nil
	at, root := findDescription(m)
	if at < 0 {
		return
	}
	d := describer{newAmender(root.source), m}
	if subgraphs := root.children(descriptionSubgraphs); len(subgraphs) > 0 {
		changes := map[int]offset{}
		d.side(subgraphs[0], describedInputs, describedInputGroups, m.Funcs[0].Inputs, inputs, changes)
		d.side(subgraphs[0], describedOutputs, describedOutputGroups, m.Funcs[0].Outputs, outputs, changes)
		all := d.keepAll(subgraphs)
		all[0] = d.amend(subgraphs[0], changes)
		d.FinishWithFileIdentifier(d.amend(root, map[int]offset{descriptionSubgraphs: d.CreateVectorOfTables(all)}), []byte(descriptionIdentifier))
		m.Metadata[at].Data = d.FinishedBytes()
	}
	if root.err != nil {
		m.Metadata = slices.Delete(m.Metadata, at, at+1)
		m.Lost = append(m.Lost, descriptionName+" is dropped, as it is damaged and cannot follow the changed inputs and outputs; write it anew")
		return
	}
	readDescription(newSource(m.Metadata[at].Data), m)
}

type describer struct {
	*amender
	m *ir.Module
}

func (a *amender) keepAll(tables []table) (kept []offset) {
	for _, t := range tables {
		kept = append(kept, a.keep(t))
	}
	return kept
}

// side adds to a subgraph's changes the entries of its inputs or outputs, and the groups that list them by name.
func (d describer) side(subgraph table, slot, groupSlot int, values []*ir.Value, ports []PortChange, changes map[int]offset) {
	old := subgraph.children(slot)
	if ports == nil || len(old) == 0 && !slices.ContainsFunc(ports, func(p PortChange) bool { return p.Pixels }) {
		return
	}
	var entries []offset
	successors := map[string][]string{}
	for i, port := range ports {
		entry, edits := table{source: d.old}, map[int]offset{}
		name := values[i].Name
		if port.From >= 0 && port.From < len(old) {
			entry = old[port.From]
			if name = entry.text(describedName); port.Sizes != nil {
				name = fmt.Sprintf("%s_%d", cmp.Or(name, "output"), port.Part)
				d.part(entry, values[i].Shape, port, edits)
			}
			successors[entry.text(describedName)] = append(successors[entry.text(describedName)], name)
		}
		if name != entry.text(describedName) {
			edits[describedName] = d.CreateString(name)
		}
		if port.Pixels {
			d.pixels(entry, edits)
		}
		entries = append(entries, d.amend(entry, edits))
	}
	changes[slot] = d.CreateVectorOfTables(entries)
	var groups []offset
	for _, group := range subgraph.children(groupSlot) {
		var members []offset
		for _, member := range group.texts(groupMembers) {
			for _, name := range successors[member] {
				members = append(members, d.CreateString(name))
			}
		}
		if members != nil {
			groups = append(groups, d.amend(group, map[int]offset{groupMembers: d.CreateVectorOfTables(members)}))
		}
	}
	if changes[groupSlot] = 0; groups != nil {
		changes[groupSlot] = d.CreateVectorOfTables(groups)
	}
}

// pixels gives an input the normalization that changes nothing. MediaPipe refuses a float image that has none.
func (d describer) pixels(entry table, edits map[int]offset) {
	steps := entry.children(describedSteps)
	kept, old := d.keepAll(steps), table{source: d.old}
	at := slices.IndexFunc(steps, isNormalization)
	if at < 0 {
		at, kept = len(kept), append(kept, 0)
	} else {
		old = steps[at].child(stepOptions + 1)
	}
	one := func(x float32) offset { return list(d.builder, []float32{x}) }
	options := d.amend(old, map[int]offset{normalizationMean: one(0), normalizationStd: one(1)})
	kept[at] = d.table(fields{stepOptions: uint8(stepNormalization), stepOptions + 1: options})
	edits[describedSteps] = d.CreateVectorOfTables(kept)
	if stats := entry.child(describedStats); stats.present() {
		edits[describedStats] = d.amend(stats, map[int]offset{statsMax: one(255), statsMin: one(0)})
	}
}

// part narrows an output's entry to one of its parts, which has the given shape.
func (d describer) part(entry table, shape ir.Shape, port PortChange, edits map[int]offset) {
	if _, names := entry.elements(describedAxisNames, 4); len(names) != 4*len(shape) {
		edits[describedAxisNames] = 0
	}
	last := port.Axis == len(shape)-1
	if last && scalar[uint8](entry.child(describedContent), contentKind, 0) > contentFeature {
		edits[describedContent] = 0 // Some of a box's corners are no box, and some of the colours no image.
	}
	if stats := entry.child(describedStats); last && stats.present() {
		bounds := map[int]offset{}
		for _, slot := range []int{statsMax, statsMin} {
			if own, ok := share(vector[float32](stats, slot), port); ok {
				bounds[slot] = list(d.builder, own)
			}
		}
		edits[describedStats] = d.amend(stats, bounds)
	}
	var files []offset
	for _, file := range entry.children(describedFiles) {
		kind, name := scalar[uint8](file, fileKind, 0), file.text(fileName)
		rows, ending := axisRows(file.source, kind, appended(file.source, d.m.Files, name))
		switch own, divides := share(rows, port); {
		case divides && (last || len(rows) != shape[len(shape)-1]):
			files = append(files, d.amend(file, map[int]offset{fileName: d.CreateString(d.addFile(name, port.Part, strings.Join(own, "\n")+ending))}))
		case last && len(rows) != port.Sizes[port.Part] && slices.Contains(port.Sizes, len(rows)): // It is of another part.
		default:
			files = append(files, d.keep(file))
		}
	}
	if edits[describedFiles] = 0; files != nil {
		edits[describedFiles] = d.CreateVectorOfTables(files)
	}
}

// axisRows reads a file of a kind that has a row for each index of an axis, mostly the last, and says what ends it.
// A newline at the end of a score calibration would be one more row, an empty one.
func axisRows(s *source, kind uint8, text []byte) (rows []string, ending string) {
	switch kind {
	case fileAxisLabels:
		return lines(s, text), "\n"
	case fileAxisCalibration:
		return lines(s, append(slices.Clip(text), '\n')), ""
	}
	return nil, ""
}

// share returns a part's items, if there is one for each index of the axis that was cut.
func share[T any](items []T, port PortChange) (own []T, ok bool) {
	total, start := 0, 0
	for i, size := range port.Sizes {
		if total += size; i < port.Part {
			start = total
		}
	}
	if len(items) != total || total == 0 {
		return nil, false
	}
	return items[start:][:port.Sizes[port.Part]], true
}

// addFile appends a part of a file under a free name, which it returns. The whole stays, as others may refer to it.
func (d describer) addFile(whole string, part int, text string) string {
	extension := path.Ext(whole)
	stem := fmt.Sprintf("%s_%d", strings.TrimSuffix(whole, extension), part)
	for slices.ContainsFunc(d.m.Files, func(file ir.Blob) bool { return file.Name == stem+extension }) {
		stem += "_"
	}
	d.m.Files = append(d.m.Files, ir.Blob{Name: stem + extension, Data: []byte(text)})
	return stem + extension
}
