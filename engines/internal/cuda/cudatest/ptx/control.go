package ptx

import "strings"

// onlyFlows is the action of an instruction that does nothing but choose the next.
func onlyFlows(*warp, mask) {}

func branch(d *decoder) action {
	d.option("uni")
	d.flow, d.target = branches, d.lookUp(d.next(), label)
	return onlyFlows
}

func exit(d *decoder) action {
	d.flow = exits
	return onlyFlows
}

func trap(*decoder) action {
	return func(w *warp, active mask) {
		w.lane = active.first()
		stop("the kernel trapped")
	}
}

func sleep(d *decoder) action {
	d.required("u32")
	length := d.source()
	d.flow, d.kernel.Polls = sleeps, true
	return func(w *warp, active mask) {
		for m := active; m != 0; m = m.rest() {
			w.lane = m.first()
			w.report(Event{Kind: Sleep, Nanoseconds: uint32(w.registers[length][w.lane])})
		}
	}
}

// barrier's action runs for each warp, once all have arrived.
func barrier(d *decoder) action {
	if d.flag("warp") {
		d.required("sync")
		d.meet()
		return func(w *warp, _ mask) { w.syncs++ }
	}
	d.flow = meetsBlock
	d.option("cta")
	d.option("aligned")
	if d.required("sync", "red") == "sync" {
		d.immediate()
		return onlyFlows
	}
	operation, to := d.required("popc", "and", "or"), 0
	if d.required("pred", "u32") == "pred" {
		to = d.lookUp(d.next(), predicateRegister)
	} else {
		to = d.destination()
	}
	d.immediate()
	condition := d.predicate(d.next())
	return func(w *warp, active mask) {
		b := w.block
		if w.index == 0 {
			b.votes = 0
			for _, other := range b.warps {
				b.votes += (other.holds(condition) & other.live).count()
			}
		}
		switch operation {
		case "popc":
			w.fill(to, uint64(b.votes), active)
		case "and":
			w.setPredicate(to, -mask(bit(b.votes == volume(b.launch.Block))), active)
		default:
			w.setPredicate(to, -mask(bit(b.votes > 0)), active)
		}
	}
}

// meet takes the operand that names the lanes which execute the instruction together.
func (d *decoder) meet() int {
	d.flow, d.members = meetsWarp, d.source()
	return d.members
}

func shuffle(d *decoder) action {
	d.required("sync")
	d.required("b32")
	mode := d.required("up", "down", "bfly", "idx")[0]
	value, flagName, flagged := strings.Cut(d.next(), "|")
	to, flag := d.register(value), 0
	if flagged {
		flag = d.lookUp(flagName, predicateRegister)
	}
	from, by, bounds, members := d.source(), d.source(), d.source(), d.meet()
	return func(w *warp, active mask) {
		var inRange mask
		for m := active; m != 0; m = m.rest() {
			lane := m.first()
			other, ok := shuffleSource(mode, lane, int(w.registers[by][lane]%warpThreads),
				int(uint16(w.registers[bounds][lane])))
			if !ok {
				other = lane
			}
			if !(active & mask(w.registers[members][lane])).has(other) {
				w.lane = lane
				stop("divergent shuffle: it reads lane %d, which takes no part", other)
			}
			w.scratch[lane], inRange = w.registers[from][other], inRange|mask(bit(ok))<<lane
		}
		w.set(to, &w.scratch, active)
		if flagged {
			w.setPredicate(flag, inRange, active)
		}
	}
}

func shuffleSource(mode byte, lane, by, bounds int) (other int, inRange bool) {
	segment := bounds >> 8 % warpThreads
	limit := lane&segment | bounds%warpThreads&^segment
	switch mode {
	case 'u':
		return lane - by, lane-by >= limit
	case 'd':
		other = lane + by
	case 'b':
		other = lane ^ by
	default:
		other = lane&segment | by&^segment
	}
	return other, other <= limit
}

func vote(d *decoder) action {
	d.required("sync")
	mode, to := d.required("ballot", "all", "any", "uni"), 0
	if d.required("pred", "b32") == "pred" {
		to = d.lookUp(d.next(), predicateRegister)
	} else {
		to = d.destination()
	}
	condition, members := d.predicate(d.next()), d.meet()
	return func(w *warp, active mask) {
		holds := w.holds(condition)
		for m := active; m != 0; m = m.rest() {
			lane := m.first()
			voters := active & mask(w.registers[members][lane])
			ayes := holds & voters
			if mode == "ballot" {
				w.registers[to][lane] = uint64(ayes)
			} else {
				w.setPredicate(to,
					-mask(bit(ayes == voters || mode == "any" && ayes != 0 || mode == "uni" && ayes == 0)), 1<<lane)
			}
		}
	}
}

func reduceWarp(d *decoder) action {
	d.required("sync")
	combine := d.combiner("add", "min", "max", "and", "or", "xor")
	ty, to, from, members := d.integerType(), d.destination(), d.source(), d.meet()
	return func(w *warp, active mask) {
		values := &w.registers[from]
		for m := active; m != 0; m = m.rest() {
			group := active & mask(w.registers[members][m.first()])
			total := values[group.first()]
			for group = group.rest(); group != 0; group = group.rest() {
				total = combine(ty, total, values[group.first()])
			}
			w.scratch[m.first()] = total
		}
		w.set(to, &w.scratch, active)
	}
}
