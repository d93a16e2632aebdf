package steps

// KeyFilter is a Bloom filter of the hashes of keys. All bits of a key are in one word.
type KeyFilter [1 << 17]uint64

func (f *KeyFilter) locate(hash uint64) (word *uint64, bits uint64) {
	// The keys of one partition agree in some bits of their hashes, so the bits are mixed again.
	hash = (hash ^ hash>>32) * 0x9e3779b97f4a7c15
	return &f[hash>>47], 1<<(hash>>41&63) | 1<<(hash>>35&63) | 1<<(hash>>29&63) | 1<<(hash>>23&63)
}

// Add adds a key.
func (f *KeyFilter) Add(hash uint64) {
	word, bits := f.locate(hash)
	*word |= bits
}

// MayHave is true for every key that was added.
func (f *KeyFilter) MayHave(hash uint64) bool {
	word, bits := f.locate(hash)
	return *word&bits == bits
}
