# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A threaded HTTP service in Python, with JSON, SQLite and a child process, and its client.

start() {
	cat >service.py <<-'END'
		import concurrent.futures, http.server, json, sqlite3, subprocess, sys, threading, time
		import urllib.request

		pool = concurrent.futures.ThreadPoolExecutor(1)
		database = pool.submit(sqlite3.connect, ":memory:").result()

		class Handler(http.server.BaseHTTPRequestHandler):
		    def do_GET(self):
		        rows = pool.submit(lambda: database.execute("select ?", (self.path,)).fetchall())
		        body = json.dumps(rows.result(), default=str, indent=1)
		        sorted([2, 1], key=lambda _: time.sleep(0.001) or 0)
		        self.send_response(200)
		        self.end_headers()
		        self.wfile.write(body.encode())

		    def log_message(self, *_):
		        pass

		server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
		threading.Thread(target=server.serve_forever, daemon=True).start()
		for _ in sys.stdin:
		    for n in range(15):
		        json.load(urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/{n}"))
		    subprocess.run(["true"], check=True)
		    print(flush=True)
	END
	serve /usr/bin/python3 service.py
}
