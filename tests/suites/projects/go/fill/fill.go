package fill

const Work = 1

func Fill(size int) []int {
	cells := make([]int, size)
	for at := 0; at < size*Work; at++ {
		cells[at%size] += at
	}
	return cells
}
