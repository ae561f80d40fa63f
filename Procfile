web: turfwatch serve --no-collect --no-reports ${PORT:+--port $PORT}
collect: turfwatch collect
reports: turfwatch report --schedule
