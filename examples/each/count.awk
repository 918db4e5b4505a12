{ requests[$3]++ }
END { for (status in requests) print status, requests[status] }
