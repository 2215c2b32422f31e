package schedule

import (
	"container/list"
	"crypto/sha256"
	"encoding/binary"

	"assay/engines/internal/decoder/model"
)

// key names what a whole page holds: its tokens and all before them.
type key [sha256.Size]byte

// keysOf gives the key of each whole page of a prompt.
func keysOf(salt string, prompt []int32) []key {
	keys := make([]key, len(prompt)/model.PageTokens)
	previous := sha256.Sum256([]byte(salt))
	text := make([]byte, 0, sha256.Size+4*model.PageTokens)
	for i := range keys {
		text = append(text[:0], previous[:]...)
		for _, token := range prompt[i*model.PageTokens:][:model.PageTokens] {
			text = binary.LittleEndian.AppendUint32(text, uint32(token))
		}
		previous = sha256.Sum256(text)
		keys[i] = previous
	}
	return keys
}

type page struct {
	users  int
	key    key
	cached bool
	idle   *list.Element // its place in pool.idle
}

// pool owns the pages. Each is free, in use, or idle: kept for the prefix cache until its room is needed.
type pool struct {
	size   int
	pages  []page // those that have ever been taken
	free   []int32
	idle   list.List // least recently used first
	cached map[key]int32
	used   int
	// promised is how many more pages the running sequences may take.
	promised int
}

// reserve takes the cached pages of the longest prefix of keys, and promises the rest of total pages.
// If there is no room for that, it does nothing.
func (p *pool) reserve(keys []key, total int) (shared []int32, ok bool) {
	needed := total
	for _, k := range keys {
		id, found := p.cached[k]
		if !found {
			break
		}
		shared = append(shared, id)
		if p.pages[id].users > 0 {
			needed--
		}
	}
	if p.used+p.promised+needed > p.size {
		return nil, false
	}
	for _, id := range shared {
		p.use(id)
	}
	p.promised += total - len(shared)
	return shared, true
}

func (p *pool) use(id int32) {
	page := &p.pages[id]
	if page.idle != nil {
		p.idle.Remove(page.idle)
		page.idle = nil
	}
	page.users++
	if page.users == 1 {
		p.used++
	}
}

// take gives a page that was promised.
func (p *pool) take() (id int32) {
	switch {
	case len(p.free) > 0:
		id, p.free = p.free[len(p.free)-1], p.free[:len(p.free)-1]
	case len(p.pages) < p.size:
		id, p.pages = int32(len(p.pages)), append(p.pages, page{})
	default:
		id = p.idle.Front().Value.(int32)
		delete(p.cached, p.pages[id].key)
		p.pages[id].cached = false
	}
	p.promised--
	p.use(id)
	return id
}

// publish lets other prompts use a page that will not be written again.
func (p *pool) publish(id int32, k key) {
	if _, twin := p.cached[k]; !twin {
		p.cached[k] = id
		p.pages[id].key, p.pages[id].cached = k, true
	}
}

func (p *pool) release(id int32) {
	page := &p.pages[id]
	page.users--
	if page.users > 0 {
		return
	}
	p.used--
	if page.cached {
		page.idle = p.idle.PushBack(id)
	} else {
		p.free = append(p.free, id)
	}
}

// forget empties the prefix cache. Pages in use stay with their users.
func (p *pool) forget() {
	for id := range p.pages {
		page := &p.pages[id]
		if page.idle != nil {
			p.free = append(p.free, int32(id))
		}
		page.cached, page.idle = false, nil
	}
	p.idle.Init()
	clear(p.cached)
}
