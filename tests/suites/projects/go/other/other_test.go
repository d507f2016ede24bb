package other

import "testing"

var sum int

func BenchmarkShared(b *testing.B) {
	for i := 0; i < b.N; i++ {
		sum += i
	}
}
