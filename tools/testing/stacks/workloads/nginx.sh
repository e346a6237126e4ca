# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# nginx as a compressing proxy in front of a second server of its own.

start() {
	seq 3000 >index.html
	cat >nginx.conf <<-END
		daemon off; pid $PWD/pid; error_log stderr; events {}
		http {
			access_log off; gzip on; gzip_proxied any;
			$(printf "%s_temp_path $PWD; " client_body proxy fastcgi uwsgi scgi)
			server { listen 127.0.0.1:8001; root $PWD; }
			server { listen 127.0.0.1:8000; location / { proxy_pass http://127.0.0.1:8001; } }
		}
	END
	/usr/sbin/nginx -e stderr -c "$PWD/nginx.conf" &
	until_ok test -s pid
}

load() {
	curl -s -f --compressed -o /dev/null "http://127.0.0.1:8000/?[1-$((60 * SCALE))]" >/dev/null
}

stop() {
	kill -QUIT "$(<pid)"
	wait
}
