package main

import (
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/run"
)

// chart draws the times of the runs on the orders as SVG bars.
func (r results) chart() []byte {
	const width, left, longest, top, row = 720, 250, 410, 44, 28
	names := slices.DeleteFunc(
		[]string{bentoLoad, sparkRerun, sparkLoad, fullLoad, ceilingLoad, changedRun(fewChanged), changedRun(0), idleRun},
		func(name string) bool { return len(r[name]) == 0 })
	var slowest float64
	var rows int64
	for _, name := range names {
		slowest, rows = max(slowest, r.seconds(name)), r[name][0].Rows
	}

	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="24" font-weight="bold">Seconds until %s orders are searchable (shorter is better)</text>
`, width, top+row*len(names)+8, run.Number(rows))
	for i, name := range names {
		colour, y, length := "#9aa4af", top+row*i, longest*r.seconds(name)/slowest
		if strings.HasPrefix(name, "trino2es") {
			colour = "#0969da"
		}
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="20" fill="%s"/>`+
			`<text x="%.1f" y="%[2]d">%.1[9]f</text>`+"\n",
			left-8, y+15, name, left, y, length, colour, left+length+6, r.seconds(name))
	}
	return append(svg, "</svg>\n"...)
}
