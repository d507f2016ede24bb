package fill

import (
	"fmt"
	"testing"
)

var kept []int

func BenchmarkFill(b *testing.B) {
	for _, size := range []int{100, 10000} {
		b.Run(fmt.Sprintf("size-%d", size), func(b *testing.B) {
			b.SetBytes(int64(8 * size))
			for i := 0; i < b.N; i++ {
				kept = Fill(size)
			}
		})
	}
}

func BenchmarkLoud(b *testing.B) {
	fmt.Println("warming up", b.N, "times")
	b.Log("time: 5 ms")
	for i := 0; i < b.N; i++ {
		kept = Fill(10)
	}
	b.ReportMetric(0.75, "hits/op")
}

func BenchmarkSkipped(b *testing.B) { b.Skip("needs a disk") }

func BenchmarkShared(b *testing.B) {
	for i := 0; i < b.N; i++ {
		kept = Fill(50)
	}
}
