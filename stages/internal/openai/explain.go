package openai

// Complaint gives a server's own words from the body of any refusal.
func Complaint(body []byte) string { return complaint(body) }
