package main

func emitWinograd() {
	function("toTerms", "(dst, x []float32, count, channels, line, plane int)", toTerms)
	function("fromTerms", "(dst, x []float32, count, channels, line, plane int, lo, hi float32)", fromTerms)
}

// eachPatch runs body on each vector of channels of each patch.
func eachPatch(pixels, terms cursor, channels string, body func(pixel, term cursor)) {
	whole(integer("count"), 1, func(int) {
		stepping(register(channels), 4, []cursor{pixels, terms}, func(int) {
			body(pixels.clone(), terms.clone())
			emit("ADD $16, %s", pixels.at)
			emit("ADD $16, %s", terms.at)
		})
		pixels.advance(channels)
	})
}

// four reads vectors that lie a stride apart.
func (c cursor) four(stride string) (v [4]vector) {
	for k := range v {
		v[k] = do(text("FMOVQ (" + c.at + "), F%d"))
		c.advance(stride)
	}
	return v
}

// scatter writes vectors a stride apart.
func (c cursor) scatter(stride string, vectors ...vector) {
	for _, v := range vectors {
		update(text("FMOVQ F%d, ("+c.at+")"), v)
		c.advance(stride)
	}
}

func toTerms() {
	channels, line, plane := integer("channels"), integer("line"), integer("plane")
	spread := func(v [4]vector) []vector {
		return []vector{sub(v[0], v[2]), add(v[1], v[2]), sub(v[2], v[1]), sub(v[1], v[3])}
	}
	eachPatch(param("x", float32s), param("dst", float32s), channels, func(pixel, term cursor) {
		var rows [4][4]vector
		for j := range 4 {
			for i, v := range spread(pixel.clone().four(line)) {
				rows[i][j] = v
			}
			pixel.advance(channels)
		}
		for _, row := range rows {
			term.scatter(plane, spread(row)...)
		}
	})
}

func fromTerms() {
	channels, line, plane := integer("channels"), integer("line"), integer("plane")
	gather := func(v [4]vector) []vector { return []vector{add(add(v[0], v[1]), v[2]), sub(sub(v[1], v[2]), v[3])} }
	eachPatch(param("dst", float32s), param("x", float32s), channels, func(pixel, term cursor) {
		var columns [2][4]vector
		for i := range 4 {
			row := gather(term.four(plane))
			columns[0][i], columns[1][i] = row[0], row[1]
		}
		for _, column := range columns {
			pixel.clone().scatter(line, each(gather(column), func(v vector) vector { return clamp(v, splat("lo"), splat("hi")) })...)
			pixel.advance(channels)
		}
	})
}
