package model

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// mostRows is how many rows purge and hide reach. It is more than max_deletes allows by default.
const mostRows = leastDeletes + 3

// commit changes the table's rows in one commit.
func (p *player) commit(r *rand.Rand, action Action) {
	before := slices.Clone(p.Rows)
	p.changeRows(r, action)
	if !slices.Equal(before, p.Rows) {
		p.undone = before
	}
	for _, row := range before {
		if !hasKey(p.Rows, row.ID) {
			p.deletedAt[row.ID] = p.now
		}
	}
	p.world.Commit(p.Tables)
}

func hasKey(rows []Row, key int) bool {
	return slices.ContainsFunc(rows, func(row Row) bool { return row.ID == key })
}

func (p *player) maintain(r *rand.Rand, chore Chore) {
	switch chore {
	case RollBack:
		if p.undone == nil {
			return
		}
		p.Rows = p.undone
	case Replace, Remake:
		p.restate(r)
	case DropColumn, RenewColumn:
		p.Narrow = chore == DropColumn
		for i := range p.Rows {
			p.Rows[i].Secret = ""
		}
	}
	p.undone = nil
	p.world.Maintain(chore, p.Tables)
}

// restate leaves out one key, and gives some rows another price under the same Seq.
func (p *player) restate(r *rand.Rand) {
	if len(latestOf(p.Rows)) > firstRows/2 {
		p.deleteKey(pick(r, p.Rows...).ID)
	}
	for i := range p.Rows {
		p.Rows[i].Price += pick(r, 0, 0, 0.25)
	}
}

func (p *player) deleteKey(key int) {
	p.Rows = slices.DeleteFunc(p.Rows, func(row Row) bool { return row.ID == key })
}

// price picks a row's price. The first rows' are whole, so that a server which guesses the type may take it for a long.
func (p *player) price(r *rand.Rand) float64 {
	if p.now == 0 {
		return pick(r, 1.0, 2, 3)
	}
	return pick(r, 0.25, 0.75, 2, 2.5)
}

func (p *player) secret() string {
	if p.Narrow {
		return ""
	}
	return "pin"
}

func (p *player) insert(r *rand.Rand, count int) {
	for range count {
		p.seq++
		p.Rows = append(p.Rows, Row{
			ID: p.seq, Seq: p.seq, Day: r.IntN(Days), Shop: p.shop(r), N: "1", Tag: "a", Hide: r.IntN(10) == 0,
			Price: p.price(r), Secret: p.secret(),
		})
	}
}

// change edits the latest rows of so many keys.
func (p *player) change(r *rand.Rand, latest []Row, count int, edit func(*Row)) {
	r.Shuffle(len(latest), func(i, j int) { latest[i], latest[j] = latest[j], latest[i] })
	for _, row := range latest[:min(count, len(latest))] {
		if !p.sequence.Log {
			p.deleteKey(row.ID)
		}
		p.seq++
		row.Seq, row.Price, row.Secret = p.seq, p.price(r), p.secret()
		edit(&row)
		p.Rows = append(p.Rows, row)
	}
}

func (p *player) changeRows(r *rand.Rand, action Action) {
	latest := latestOf(p.Rows)
	switch action {
	case insert:
		p.insert(r, 1+r.IntN(5))
	case update:
		p.change(r, latest, 1+r.IntN(5), func(row *Row) { row.Tag, row.Hide = pick(r, "a", "b", "c"), r.IntN(4) == 0 })
	case move:
		p.change(r, latest, 12, func(row *Row) { row.Day, row.Shop = r.IntN(Days), p.shop(r) })
	case hide:
		p.change(r, latest, mostRows, func(row *Row) { row.Hide = true })
		p.insert(r, mostRows/2)
	case purge:
		for _, row := range latest[:min(mostRows, len(latest))] {
			p.deleteKey(row.ID)
		}
		p.insert(r, mostRows/2)
	case twin:
		row := pick(r, latest...)
		p.seq++
		row.Seq, row.Day, row.Hide = p.seq, r.IntN(Days), r.IntN(3) == 0
		p.Rows = append(p.Rows, row)
	case dropDay:
		// Only while each key has one row: if a key's newest row went, a cursor would not see that an older one counts again.
		if day := 1 + r.IntN(Days-1); len(latest) > firstRows*3/4 && len(latest) == len(p.Rows) {
			p.Rows = slices.DeleteFunc(p.Rows, func(row Row) bool { return row.Day == day })
		}
	case spoil:
		// Only an index that maps n as a number is sure to reject the row.
		if !p.job().Has(Bare) && !p.sequence.Unmapped {
			p.change(r, latest, 2, func(row *Row) { row.N, row.Shop = Bad, pick(r, shops...) })
		}
	case giveAway:
		p.change(r, latest, pick(r, 1, 3, len(latest)/2), func(row *Row) {
			row.Price = 0
			if r.IntN(2) == 0 {
				row.Day, row.Shop = r.IntN(Days), p.shop(r)
			}
		})
	case mend:
		bad := slices.DeleteFunc(latest, func(row Row) bool { return row.N != Bad && row.Price > 0 })
		p.change(r, bad, len(bad), func(row *Row) {
			row.N = "2"
			if row.Shop == "" && p.job().Has(Split) {
				row.Shop = "outlet"
			}
		})
	case remove:
		for range min(1+r.IntN(3), len(latest)-firstRows/2) {
			p.deleteKey(pick(r, latest...).ID)
		}
	}
}

// latestOf returns the row of each key that has the highest Seq, in the order of the keys.
func latestOf(rows []Row) []Row {
	byKey := map[int]Row{}
	for _, row := range rows {
		if row.Seq > byKey[row.ID].Seq {
			byKey[row.ID] = row
		}
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b Row) int { return a.ID - b.ID })
}
