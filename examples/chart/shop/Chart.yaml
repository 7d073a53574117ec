apiVersion: v2
name: shop
description: A web server, its database, a migration and a backup. busybox plays them all.
version: 0.1.0
