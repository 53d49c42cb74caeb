package ledger

// A Queue hands out the free slots of a [Book], first come first served. It leaves the book as it is.
type Queue struct {
	budgets []*slots
	usages  map[*account]usage // of the accounts in which it has given a slot
	served  map[seat]bool
}

type seat struct {
	budget  *slots
	machine string
}

// Queue returns a queue in which nobody has been served.
func (b Book) Queue() Queue { return Queue{b.budgets, map[*account]usage{}, map[seat]bool{}} }

// Admit gives c a slot in each budget that has a say in it. If one has none, it returns that refusal, and gives no slot.
func (q Queue) Admit(c Claim) *Refusal {
	if r := q.refusal(c); r != nil {
		return r
	}
	for _, s := range q.budgets {
		if a := s.accountFor(c); a != nil {
			q.usages[a] = q.usage(a).with(c.Machine, q.holder(s, c), served)
			q.served[seat{s, c.Machine.Name}] = true
		}
	}
	return nil
}

// refusal returns, of the budgets that have no slot for c, the one whose refusal lasts longest.
func (q Queue) refusal(c Claim) (longest *Refusal) {
	for _, s := range q.budgets {
		a := s.accountFor(c)
		if a == nil {
			continue
		}
		others, own := q.usage(a), q.holder(s, c)
		others.add(own, -1)
		count, most := others.all.against(c.Kind, own.use), s.Max(a.total)
		if s.CountNotJoined {
			count += max(a.missing, c.Missing) // the first may include the second
		}
		if count < most {
			continue
		}
		lasting := others.lasting.against(c.Kind, own.use) + s.elsewhere.lasting.against(c.Kind, own.use)
		r := &Refusal{
			Machine: c.Machine, Kind: c.Kind, By: s.Name, Key: a.key, Until: s.Until, Most: most,
			Queues: lasting < most+s.lent, count: count, admitted: others.admitted, first: others.first,
		}
		if longest == nil || r.outlasts(longest) {
			longest = r
		}
	}
	return longest
}

func (q Queue) usage(a *account) usage {
	if u, changed := q.usages[a]; changed {
		return u
	}
	return a.usage
}

// served is the holder of a slot from a queue. Its pool may not be able to use that slot.
var served = holder{use: disrupted, lasting: true}

func (q Queue) holder(s *slots, c Claim) holder {
	if q.served[seat{s, c.Machine.Name}] {
		return served
	}
	return s.holders[c.Machine.Name]
}

// Room returns the free slots of each budget, as "name", or as "name/key" for each key.
func (q Queue) Room() map[string]int {
	room := map[string]int{}
	for _, s := range q.budgets {
		for key, a := range s.accounts.byKey {
			label := s.Name
			if s.Per != nil {
				label += "/" + key
			}
			room[label] = max(0, s.Max(a.total)-q.usage(a).all.against("", unused))
		}
	}
	return room
}
