package vec

// These are the transforms of Winograd's F(2x2, 3x3), for a run of patches side by side. A patch is 4x4 pixels of the
// input, and gives 2x2 of the output, so neighbouring patches share two columns. In between it is 16 terms.

// Patches says where a run lies. Pixel (i, j) of patch p begins at i*Line + (2*p+j)*Channels,
// and term (i, j) at (4*i+j)*Plane + p*Channels.
type Patches struct{ Count, Channels, Line, Plane int }

// terms and pixels return all that the run reaches.
func (p Patches) terms(x []float32) []float32 { return first(x, 15*p.Plane+p.Count*p.Channels) }

func (p Patches) pixels(x []float32, side int) []float32 {
	if min(p.Count, p.Channels, p.Line, p.Plane) < 1 {
		panic("vec: a run of patches is empty")
	}
	return first(x, (side-1)*p.Line+(2*p.Count+side-2)*p.Channels)
}

// ToTerms makes terms of the pixels of the input.
func ToTerms(dst, x []float32, p Patches) {
	dst, x = p.terms(dst), p.pixels(x, 4)
	if loop := vectorLoop[func(dst, x []float32, count, channels, line, plane int)](opToTerms); loop != nil && p.Channels >= lanes {
		loop(dst, x, p.Count, p.Channels, p.Line, p.Plane)
		return
	}
	spread := func(a, b, c, d float32) [4]float32 { return [4]float32{a - c, b + c, c - b, b - d} }
	for at := range p.Count * p.Channels {
		var columns [4][4]float32
		for j := range columns {
			column := x[at+(at/p.Channels+j)*p.Channels:]
			columns[j] = spread(column[0], column[p.Line], column[2*p.Line], column[3*p.Line])
		}
		for i := range 4 {
			for j, term := range spread(columns[0][i], columns[1][i], columns[2][i], columns[3][i]) {
				dst[(4*i+j)*p.Plane+at] = term
			}
		}
	}
}

// FromTerms makes pixels of the output of terms that have been multiplied, and limits them to [lo, hi].
func FromTerms(dst, x []float32, p Patches, lo, hi float32) {
	dst, x = p.pixels(dst, 2), p.terms(x)
	type transform = func(dst, x []float32, count, channels, line, plane int, lo, hi float32)
	if loop := vectorLoop[transform](opFromTerms); loop != nil && p.Channels >= lanes {
		loop(dst, x, p.Count, p.Channels, p.Line, p.Plane, lo, hi)
		return
	}
	gather := func(a, b, c, d float32) [2]float32 { return [2]float32{a + b + c, b - c - d} }
	for at := range p.Count * p.Channels {
		var rows [4][2]float32
		for i := range rows {
			row := x[4*i*p.Plane+at:]
			rows[i] = gather(row[0], row[p.Plane], row[2*p.Plane], row[3*p.Plane])
		}
		for j := range 2 {
			for i, pixel := range gather(rows[0][j], rows[1][j], rows[2][j], rows[3][j]) {
				dst[i*p.Line+at+(at/p.Channels+j)*p.Channels] = min(max(pixel, lo), hi)
			}
		}
	}
}
