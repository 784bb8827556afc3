package solve

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/internal/simd/vec"
)

const (
	// Lanes is how many channels [SolveChannels] takes at once.
	Lanes = simd.WidePanel
	// planeRows is how many rows are read at a time. All their planes fit the second cache, and share none of its sets.
	planeRows = 120
	// Plane is the length of a plane: a row after another, each with one value for every lane.
	Plane = planeRows * Lanes
)

// SolveChannels solves the problems of some channels of a depthwise layer. Each has one output and a few inputs, too few
// for a vector, so the channels are summed side by side. They must correct their bias, and need no Inputs or Residual:
// read fills a plane for each input, and then one for the results, with the rows from first up to end.
func SolveChannels(problems []*Problem, read func(planes []float32, first, end int)) {
	depth, rows := len(problems[0].Weights), problems[0].Rows
	m := newMoments(problems)
	for half, ends := range [][2]int{{0, rows / 2}, {rows / 2, rows}} {
		for first := ends[0]; first < ends[1]; first += planeRows {
			end := min(first+planeRows, ends[1])
			read(m.planes, first, end)
			m.add(m.sums[half], end-first)
		}
	}
	residual, ones := depth, depth+1
	for lane, p := range problems {
		sum := func(half, i, j int) float64 { return m.sums[half][(max(i, j)*m.count+min(i, j))*Lanes+lane] }
		means := make([]float64, ones) // They are reckoned from the origins.
		for i := range means {
			means[i] = (sum(0, i, ones) + sum(1, i, ones)) / float64(rows)
		}
		centred := func(half, i, j int) float32 {
			return float32(sum(half, i, j) - means[i]*sum(half, j, ones) - means[j]*(sum(half, i, ones)-means[i]*sum(half, ones, ones)))
		}
		b, meanResult := p.newBlock(0, depth), float64(m.origins[residual*Plane+lane])+means[residual]
		for i := range depth {
			b.mean[i] = m.origins[i*Plane+lane] + float32(means[i])
			meanResult += means[i] * float64(p.Weights[i])
			for half := range 2 {
				b.crosses[half][i] = centred(half, i, residual)
				for j := range i + 1 {
					b.hessians[half][i*depth+j] = centred(half, i, j)
					b.hessians[half][j*depth+i] = b.hessians[half][i*depth+j]
				}
			}
		}
		p.energy = float64(max(centred(0, residual, residual)+centred(1, residual, residual), 0))
		if p.correctBias([]*block{b}, []float32{float32(meanResult)}); p.Refit {
			p.refit(b)
		}
		p.finish([]*block{b})
	}
}

// moments adds up, for each lane, the products of every two planes: the inputs, the residual, and one of ones.
type moments struct {
	count  int
	planes []float32
	// origins is taken off the planes. It holds the means of the first rows, so that the sums keep their precision.
	origins []float32
	// sums holds a lower triangle for each half of the rows.
	sums [2][]float64
	// explaining takes the inputs times their weights off the results, and multiplying makes products.
	explaining, multiplying simd.Tile[float32]
	products                []float32
}

func newMoments(problems []*Problem) *moments {
	depth := len(problems[0].Weights)
	n := depth + 2
	m := &moments{count: n, planes: make([]float32, n*Plane), products: make([]float32, max(n*Lanes, Plane))}
	m.sums = [2][]float64{make([]float64, n*n*Lanes), make([]float64, n*n*Lanes)}
	copy(m.planes[(n-1)*Plane:], slices.Repeat([]float32{1}, Plane))
	factors := make([]float32, (depth+1)*Lanes)
	for lane, p := range problems {
		for i, w := range p.Weights {
			factors[i*Lanes+lane] = -w
		}
		factors[depth*Lanes+lane] = 1
	}
	rows := simd.Strided(planeRows, Lanes)
	m.explaining = simd.Tile[float32]{In: m.planes, Panel: factors, Rows: rows, Taps: simd.Strided(depth+1, Plane), Places: rows, Width: Lanes, Depthwise: true}
	m.multiplying = simd.Tile[float32]{In: m.planes, Rows: simd.Strided(n, Plane), Taps: rows, Places: simd.Strided(n, Lanes), Width: Lanes, Depthwise: true}
	return m
}

// add takes in the first rows of the planes.
func (m *moments) add(sums []float64, rows int) {
	if m.origins == nil {
		m.origins = make([]float32, 0, (m.count-1)*Plane)
		for plane := range slices.Chunk(m.planes[:(m.count-1)*Plane], Plane) {
			mean := make([]float32, Lanes)
			vec.Sum(mean, plane, rows, Lanes)
			vec.Affine(0, 1/float32(rows)).Apply(mean, mean)
			m.origins = append(m.origins, slices.Repeat(mean, planeRows)...)
		}
	}
	vec.Sub.Apply(m.planes[:len(m.origins)], m.planes, m.origins)
	simd.MultiplyFloats(m.products, &m.explaining, &simd.Unclamped)
	copy(m.planes[(m.count-2)*Plane:][:Plane], m.products)
	t := m.multiplying
	t.Taps = t.Taps.Slice(0, rows)
	for i := range m.count {
		upTo := min(simd.RoundUp(i+1, simd.TileRows), m.count)
		t.Panel, t.Rows, t.Places = m.planes[i*Plane:], m.multiplying.Rows.Slice(0, upTo), m.multiplying.Places.Slice(0, upTo)
		simd.MultiplyFloats(m.products, &t, &simd.Unclamped)
		totals := sums[i*m.count*Lanes:][:(i+1)*Lanes]
		for k, product := range m.products[:len(totals)] {
			totals[k] += float64(product)
		}
	}
}
